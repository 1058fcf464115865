import { type Logger, pino } from 'pino';

export type { Logger };

/** Libraries hang requests, bodies and query parameters on their errors, so only these are logged. */
function describeError(error: unknown): object {
  const { name, message, code, stack } = Object(error) as NodeJS.ErrnoException;
  return { name, message, code, stack };
}

/** One JSON object a line, on stdout. */
export function createLogger(level: string): Logger {
  return pino({
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
    serializers: { err: describeError },
  });
}
