import type { z } from 'zod';
import { routes, type SearchLine, type searchQuerySchema } from '#contract';
import { asReply, type ClientOptions, NoAnswerError, receive } from './transport.ts';

export type SearchOptions = Omit<z.input<typeof searchQuerySchema>, 'progress'> & {
  signal?: AbortSignal;
};

const cutOff = (cause?: unknown): NoAnswerError =>
  new NoAnswerError('The search was cut off, so its result is incomplete. Search again.', {
    cause,
  });

/** The lines of a search. Progress is always asked for, since it tells a slow search from a dead one. */
export async function* receiveSearch(
  options: ClientOptions,
  { signal, ...query }: SearchOptions,
): AsyncGenerator<SearchLine> {
  const parts = { query: { ...query, progress: 'true' }, signal };
  const decoder = new TextDecoder();
  let hasStarted = false;
  let rest = '';
  try {
    for await (const bytes of receive(options, routes.search, parts)) {
      hasStarted = true;
      const [first = '', ...others] = decoder.decode(bytes, { stream: true }).split('\n');
      const lines = [rest + first, ...others];
      rest = lines.pop() ?? '';
      for (const text of lines) {
        const line = asReply<SearchLine>(JSON.parse(text));
        yield line;
        if ('done' in line) return;
      }
    }
  } catch (error) {
    throw hasStarted ? cutOff(error) : error;
  }
  throw cutOff();
}
