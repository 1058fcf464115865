import type { Logger as Pino } from 'pino';

const consoleLevels = [
  ['debug', 'debug'],
  ['log', 'info'],
  ['info', 'info'],
  ['warn', 'warn'],
  ['error', 'error'],
] as const;

/**
 * Whether a value may be logged. Objects may not, since a library may print a request with its
 * credential.
 */
const isPrintable = (value: unknown): boolean => Object(value) !== value;

/** Sends to the log what Node and libraries would print as text: warnings, crashes and `console`. */
export function logProcessOutput(log: Pino): void {
  // Node prints warnings through a listener of its own.
  process.removeAllListeners('warning');
  process.on('warning', (err) => log.warn({ err }, 'process warning'));
  // Unhandled rejections arrive here too.
  process.on('uncaughtException', (err) => {
    log.fatal({ err }, 'uncaught error; exiting');
    process.exit(1);
  });
  for (const [method, level] of consoleLevels) {
    console[method] = (...values: unknown[]): void => {
      const err = values.find((value) => value instanceof Error);
      log[level]({ err }, values.filter(isPrintable).map(String).join(' '));
    };
  }
}
