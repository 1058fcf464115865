import type { BaseLogger } from 'pino';
import { Counter, type Registry as Metrics } from 'prom-client';
import { Unavailable } from './unavailable.ts';

const QUIET_MS = 30_000;

/** Reports an error that no code expected. `task` becomes a metric's label, so it is a fixed name. */
export type ReportError = (task: string, error: unknown) => void;

/**
 * Counts every error, and logs one line for each task in 30 s. The line's `omitted` says how many
 * were left out before it. An outage of the database or the queue is no such error: the timers
 * that meet it log its start and its end.
 */
export function createErrorReporter(
  log: Pick<BaseLogger, 'error' | 'debug'>,
  metrics: Metrics,
): ReportError {
  const errors = new Counter({
    name: 'rollcall_errors_total',
    help: 'Unexpected errors, by the task that met them. The log has their causes.',
    labelNames: ['task'],
    registers: [metrics],
  });
  errors.inc({ task: 'request' }, 0);
  const unlogged = new Map<string, { count: number; last?: unknown }>();

  function write(task: string, err: unknown, omitted: number): void {
    log.error({ task, err, omitted }, 'unexpected error');
    const held: { count: number; last?: unknown } = { count: 0 };
    unlogged.set(task, held);
    setTimeout(() => {
      unlogged.delete(task);
      if (held.count > 0) write(task, held.last, held.count - 1);
    }, QUIET_MS).unref();
  }

  return (task, err) => {
    if (err instanceof Unavailable) return log.debug({ task, err }, 'task met an outage');
    errors.inc({ task });
    const held = unlogged.get(task);
    if (!held) return write(task, err, 0);
    held.count += 1;
    held.last = err;
  };
}
