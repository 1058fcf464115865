import type { IncomingMessage } from 'node:http';
import express, { type Request, type Response } from 'express';
import { MAX_BODY_BYTES, RollcallError } from '#contract';

const MAX_JSON_VALUES = 20_000;

const readText = express.text({ type: () => true, limit: MAX_BODY_BYTES });

export function bearerToken(request: IncomingMessage): string {
  const [, token] = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '') ?? [];
  if (token) return token;
  throw new RollcallError(
    'unauthenticated',
    'Send a token in the header Authorization: Bearer <token>.',
  );
}

function parseJson(text: string): unknown {
  const refuse = (cause: string): RollcallError => new RollcallError('invalid_request', cause);
  let values = 0;
  try {
    return JSON.parse(text, (key, value: unknown) => {
      if (key === '__proto__') throw refuse('No field or key may be named __proto__. Rename it.');
      values += 1;
      if (values > MAX_JSON_VALUES)
        throw refuse(`The body holds over ${MAX_JSON_VALUES} values. Send fewer.`);
      return value;
    });
  } catch (error) {
    if (error instanceof RollcallError) throw error;
    if (error instanceof RangeError)
      throw refuse('The body is nested too deeply. Follow the schema.');
    // The parser's own message quotes the body, which may hold a credential.
    const [place = ''] = / at position \d+/.exec(String(error)) ?? [];
    throw refuse(`The body is not valid JSON${place}. Send one JSON object.`);
  }
}

/** The body as JSON, whatever its stated type; undefined if it is empty. */
export async function readBody(request: Request, response: Response): Promise<unknown> {
  await new Promise<void>((resolve, reject) => {
    readText(request, response, (error?: Error) => (error ? reject(error) : resolve()));
  });
  const text: unknown = request.body;
  return typeof text === 'string' && text !== '' ? parseJson(text) : undefined;
}

/** The revisions that If-Match accepts; undefined for any. */
export function ifMatch(request: Request): number[] | undefined {
  const header = request.get('If-Match');
  if (header === undefined || header === '*') return undefined;
  // A proxy that compresses replies marks their tags as weak.
  return header.split(',').map((tag) => Number(/^(?:W\/)?"?(\d+)"?$/.exec(tag.trim())?.[1]));
}
