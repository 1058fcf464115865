import { type Logger as Pino, pino } from 'pino';
import type { Registry as Metrics } from 'prom-client';
import { createErrorReporter, type ReportError } from './error-reporter.ts';

export type Logger = Pino & { reportError: ReportError };

/** Libraries hang requests, bodies and query parameters on their errors, so only these are logged. */
function describeError(error: unknown): object {
  if (typeof error !== 'object')
    return { message: typeof error === 'string' ? error : typeof error };
  const { name, message, code, stack } = Object(error) as NodeJS.ErrnoException;
  return { name, message, code, stack };
}

/** One JSON object a line, on stdout. */
export function createLogger(level: string, metrics: Metrics): Logger {
  const log = pino({
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
    serializers: { err: describeError },
  });
  return Object.assign(log, { reportError: createErrorReporter(log, metrics) });
}
