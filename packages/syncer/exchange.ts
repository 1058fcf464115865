import { StringDecoder } from 'node:string_decoder';
import { z } from 'zod';
import { ApiError, type Request, type Send } from './send.ts';

const MAX_CHARACTERS = 128 * 2 ** 20;
const CALL_TIMEOUT_MS = 30_000;

const statusSchema = z.object({ message: z.string() });

/**
 * Parses JSON, or returns undefined. The parser's error would quote the reply, which may hold a
 * Secret.
 */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A reply's text under one deadline: whole or, with `byLine`, as its lines arrive. */
export async function* exchange(
  send: Send,
  request: Request,
  { timeoutMs = CALL_TIMEOUT_MS, byLine = false } = {},
): AsyncGenerator<string> {
  request.signal.throwIfAborted();
  const ending = new AbortController();
  const end = (): void => ending.abort();
  const timer = setTimeout(end, timeoutMs);
  request.signal.addEventListener('abort', end);
  try {
    const { status, body } = await send({ ...request, signal: ending.signal });
    const decoder = new StringDecoder();
    let text = '';
    for await (const bytes of body) {
      const piece = decoder.write(bytes);
      text += piece;
      if (text.length > MAX_CHARACTERS) throw new Error('The cluster sent over 128 MiB at once.');
      if (!byLine || status !== 200 || !piece.includes('\n')) continue;
      const lines = text.split('\n');
      text = lines.pop() ?? '';
      yield* lines;
    }
    if (status >= 300) {
      const message = statusSchema.safeParse(parseJson(text)).data?.message;
      throw new ApiError(status, message ?? `The cluster answered ${status}.`);
    }
    if (!byLine) yield text;
  } catch (cause) {
    if (!ending.signal.aborted || request.signal.aborted) throw cause;
    throw new Error(`The cluster gave no complete answer in ${timeoutMs / 1000}s.`, { cause });
  } finally {
    clearTimeout(timer);
    request.signal.removeEventListener('abort', end);
  }
}

export function expectShape<Shape>(schema: z.ZodType<Shape>, value: unknown): Shape {
  const { data } = schema.safeParse(value);
  if (data === undefined) throw new Error('The answer is not that of a Kubernetes API server.');
  return data;
}

export async function call<Shape>(
  send: Send,
  request: Request,
  schema: z.ZodType<Shape>,
): Promise<Shape> {
  let value: unknown;
  for await (const text of exchange(send, request)) value = parseJson(text);
  return expectShape(schema, value);
}
