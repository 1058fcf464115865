import { destination, type Logger as Pino, type LoggerOptions, pino } from 'pino';
import type { Registry as Metrics } from 'prom-client';
import { createErrorReporter, type ReportError } from './error-reporter.ts';

export type Logger = Pino & { reportError: ReportError };

/**
 * The fields of an error that are logged. Others are dropped, since libraries attach requests,
 * bodies and query parameters to their errors.
 */
function describeError(error: unknown): object {
  if (typeof error !== 'object')
    return { message: typeof error === 'string' ? error : typeof error };
  const { name, message, code, stack } = Object(error) as NodeJS.ErrnoException;
  return { name, message, code, stack };
}

const STDOUT = 1;
const UNWRITTEN_BYTES = 2 ** 20;

/** Writes one JSON object a line. Each line is written at once, so an exit loses none. */
export function createJsonLog(level: string, descriptor = STDOUT): Pino {
  const options: LoggerOptions = {
    level,
    base: undefined,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (label) => ({ level: label }) },
    serializers: { err: describeError },
  };
  // A log on a full disk must not take the process with it.
  const stream = destination({ dest: descriptor, sync: true, maxLength: UNWRITTEN_BYTES });
  return pino(
    options,
    stream.on('error', () => undefined),
  );
}

export function createLogger(level: string, metrics: Metrics): Logger {
  const log = createJsonLog(level);
  return Object.assign(log, { reportError: createErrorReporter(log, metrics) });
}
