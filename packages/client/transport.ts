import { z } from 'zod';
import {
  nameSchema,
  parseInput,
  problemSchema,
  RollcallError,
  splitRoute,
  type Endpoint,
} from '#contract';

export interface ClientOptions {
  /** The server's base URL. It may have a path. */
  url: string;
  token: string;
  /** For a token that expires. It is called before each request, and gives the token to send. */
  freshToken?: () => Promise<string>;
}

export interface RequestParts {
  name?: string;
  query?: Record<string, string | number | undefined>;
  body?: unknown;
  headers?: Record<string, string | undefined>;
  signal?: AbortSignal;
}

/** No answer came from Rollcall itself, so a write may or may not have taken effect. */
export class NoAnswerError extends RollcallError {
  constructor(message: string, options?: ErrorOptions) {
    super('unavailable', message, options);
  }
}

/** Whether the same call may succeed later, with nothing corrected. */
export const isTransient = (error: unknown): error is RollcallError =>
  error instanceof RollcallError &&
  ['unavailable', 'rate_limited', 'internal'].includes(error.code);

const RATE_LIMIT_RETRIES = 5;
const MAX_RETRY_AFTER_SECONDS = 10;

/** Where a request goes. Only those that sign somebody in have no token. */
type Target = Partial<ClientOptions> & { url: string };

/** Checks the URL and the token first, because `fetch` would quote the secret in its own error. */
export function checkOptions({ url, token }: Target): void {
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password) {
    throw new RollcallError(
      'invalid_request',
      "Write Rollcall's URL like https://rollcall.example.com, with no user or password.",
    );
  }
  if (token !== undefined && !/^[!-~]+$/.test(token)) {
    throw new RollcallError(
      'unauthenticated',
      'The token is empty, or holds spaces or other characters that no token has. Copy it again.',
    );
  }
}

/** Resolves after a time, or as soon as the signal aborts. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(end, signal?.aborted ? 0 : ms);
    signal?.addEventListener('abort', end);
    function end(): void {
      clearTimeout(timer);
      signal?.removeEventListener('abort', end);
      resolve();
    }
  });
}

function innermostMessage(error: unknown): string {
  if (error instanceof AggregateError) return innermostMessage(error.errors[0]);
  if (!(error instanceof Error)) return String(error);
  return error.cause ? innermostMessage(error.cause) : error.message.trim();
}

export const noAnswer = (url: string, cause: unknown): NoAnswerError =>
  new NoAnswerError(
    `No answer from Rollcall at ${url} (${innermostMessage(cause)}). ` +
      'Check the URL, and that the server is running.',
    { cause },
  );

function unexpectedAnswer(url: string, response: Response): NoAnswerError {
  const location = response.headers.get('location');
  const what = location
    ? `a redirect to ${location}`
    : (response.headers.get('content-type') ?? 'no content type');
  return new NoAnswerError(
    `${url} did not answer as Rollcall does (HTTP ${response.status}, ${what}). ` +
      'Check the URL, and any proxy in front of the server.',
  );
}

function urlOf(base: string, path: string, { name, query = {} }: RequestParts): URL {
  const url = new URL(base);
  const filled = path.replace('{name}', () => parseInput(nameSchema, name, 'name'));
  url.pathname = url.pathname.replace(/\/+$/, '') + filled;
  for (const [key, value] of Object.entries(query)) {
    if (value !== undefined) url.searchParams.set(key, String(value));
  }
  return url;
}

const anyObject = z.custom((value) => typeof value === 'object' && value !== null);

/**
 * Types an object as a reply without validating it. The route's schema would drop the fields, and
 * refuse the event types, that a newer server adds.
 */
export const asReply = <Reply>(json: unknown): Reply => anyObject.parse(json) as Reply;

/** Sends one request and returns a successful response of the route's media type, unread. */
export async function send(
  { url, token, freshToken }: Target,
  route: Endpoint,
  parts: RequestParts,
): Promise<Response> {
  const { method, path } = splitRoute(route);
  const target = urlOf(url, path, parts);
  const type = route.stream ?? 'application/json';
  const body = route.body ? JSON.stringify(parts.body) : undefined;
  const headers = new Headers({ accept: type });
  if (token) headers.set('authorization', `Bearer ${freshToken ? await freshToken() : token}`);
  if (body) headers.set('content-type', 'application/json');
  for (const [key, value] of Object.entries(parts.headers ?? {})) {
    if (value !== undefined) headers.set(key, value);
  }

  for (let retries = 0; ; retries += 1) {
    const { signal } = parts;
    const response = await fetch(target, {
      method,
      headers,
      body,
      signal,
      redirect: 'manual',
    }).catch((error: unknown) => {
      throw noAnswer(url, error);
    });
    if (response.ok && response.headers.get('content-type')?.startsWith(type)) return response;

    const problem = problemSchema.safeParse(await response.json().catch(() => undefined));
    if (!problem.success) throw unexpectedAnswer(url, response);
    const { code, detail, fields } = problem.data;
    if (code !== 'rate_limited' || retries === RATE_LIMIT_RETRIES) {
      throw new RollcallError(code, detail, { fields });
    }
    const seconds = Number(response.headers.get('retry-after')) || 1;
    await pause(1000 * Math.min(seconds, MAX_RETRY_AFTER_SECONDS), signal);
  }
}

export const CALL_TIMEOUT_MS = 120_000;

/** Sends one request and reads its JSON reply. */
export async function callJson<Reply>(
  target: Target,
  route: Endpoint,
  parts: RequestParts,
): Promise<Reply> {
  const signal = parts.signal ?? AbortSignal.timeout(CALL_TIMEOUT_MS);
  const response = await send(target, route, { ...parts, signal });
  try {
    return asReply(await response.json());
  } catch (error) {
    throw noAnswer(target.url, error);
  }
}

const IDLE_TIMEOUT_MS = 45_000;

/** The bytes of a streamed reply. A stream that breaks or falls silent throws NoAnswerError. */
export async function* receive(
  options: ClientOptions,
  route: Endpoint,
  parts: RequestParts,
): AsyncGenerator<Uint8Array> {
  const controller = new AbortController();
  const stop = (): void => controller.abort();
  // Only the wait for the server is timed, never the caller's work between two chunks.
  async function withIdleTimeout<Result>(waiting: Promise<Result>): Promise<Result> {
    const timer = setTimeout(() => controller.abort(new Error('it fell silent')), IDLE_TIMEOUT_MS);
    return waiting.finally(() => clearTimeout(timer));
  }

  parts.signal?.addEventListener('abort', stop);
  try {
    parts.signal?.throwIfAborted();
    const response = await withIdleTimeout(
      send(options, route, { ...parts, signal: controller.signal }),
    );
    const reader: ReadableStreamDefaultReader<Uint8Array> | undefined = response.body?.getReader();
    while (reader) {
      const { done, value } = await withIdleTimeout(reader.read());
      if (done) return;
      yield value;
    }
  } catch (error) {
    throw error instanceof RollcallError ? error : noAnswer(options.url, error);
  } finally {
    parts.signal?.removeEventListener('abort', stop);
    stop();
  }
}
