import { getSystemErrorMap } from 'node:util';

/** A system error in words, such as "no such file or directory". */
export function systemMessage(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const errno = 'errno' in error ? Number(error.errno) : NaN;
  return getSystemErrorMap().get(errno)?.[1] ?? error.message;
}
