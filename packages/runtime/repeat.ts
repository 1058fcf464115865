import type { Logger } from './logger.ts';
import { Unavailable } from './unavailable.ts';

export interface Repeating {
  /** Runs the task within `delayMs`, or once the current run ends. Many calls make one run. */
  hurry(delayMs?: number): void;
  /** Resolves once the current run has ended. */
  stop(): Promise<void>;
}

/** Runs a task again and again, one run at a time. An outage is logged once, at its start. */
export function repeat(
  name: string,
  intervalMs: number,
  log: Logger,
  task: () => Promise<unknown>,
  { immediately = true } = {},
): Repeating {
  let timer: NodeJS.Timeout | undefined;
  let running: Promise<void> | undefined;
  let due = Infinity;
  let failing = false;
  let stopped = false;

  function arm(): void {
    clearTimeout(timer);
    if (!running && !stopped) timer = setTimeout(run, Math.max(0, due - performance.now()));
  }

  function hurry(delayMs = 0): void {
    const wanted = performance.now() + delayMs;
    if (wanted >= due) return;
    due = wanted;
    arm();
  }

  async function attempt(): Promise<void> {
    try {
      await task();
      if (failing) log.info({ task: name }, 'task recovered');
      failing = false;
    } catch (err) {
      if (!(err instanceof Unavailable)) log.reportError(name, err);
      else if (!failing) log.warn({ task: name, err }, 'task failed; retrying');
      failing = true;
    }
  }

  function run(): void {
    due = Infinity;
    running = Promise.resolve()
      .then(attempt)
      .then(() => {
        running = undefined;
        due = Math.min(due, performance.now() + intervalMs);
        arm();
      });
  }

  hurry(immediately ? 0 : intervalMs);
  return {
    hurry,
    async stop() {
      stopped = true;
      clearTimeout(timer);
      await running;
    },
  };
}

/** Runs a task when it is hurried. Beside that, it runs only at the start and once an hour. */
export const onDemand = (name: string, log: Logger, task: () => Promise<unknown>): Repeating =>
  repeat(name, 3_600_000, log, task);
