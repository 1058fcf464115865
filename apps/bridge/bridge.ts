import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Registry } from '#registry';
import { type Bridge, LEASE_MS, releaseLeases, renewLeases, saveStatus } from '#registry/bridge';
import { repeat, type Role } from '#runtime';
import { SourceRunner } from './source-runner.ts';
import { Pruner } from './pruner.ts';
import { SyncRunner } from './sync-runner.ts';
import { describe, type Task } from './task.ts';

const RENEW_MS = 2000;
const RENEW_AFTER_CHANGE_MS = 250;

interface RunningTask {
  task: Task;
  stop: AbortController;
  failure?: string;
}

function taskFor(registry: Registry, bridge: Bridge): Task {
  if (bridge.kind === 'source') return new SourceRunner(registry, bridge);
  return bridge.pruning ? new Pruner(registry, bridge) : new SyncRunner(registry, bridge);
}

/** Runs each source and sync that no other process holds a lease on. */
export function startBridge(registry: Registry): Role {
  const holder = randomUUID();
  const running = new Map<string, RunningTask>();
  let expiry: NodeJS.Timeout | undefined;
  const keyOf = ({ state, pruning }: Bridge): string => JSON.stringify([state, pruning]);

  function stopAllBut(kept = new Set<string>()): void {
    for (const [key, { stop }] of running) {
      if (kept.has(key)) continue;
      stop.abort();
      running.delete(key);
    }
  }

  function start(bridge: Bridge): RunningTask {
    const started: RunningTask = { task: taskFor(registry, bridge), stop: new AbortController() };
    setMaxListeners(0, started.stop.signal);
    started.task
      .run(started.stop.signal)
      .catch((error: unknown) => (started.failure = describe(error)))
      .finally(() => started.stop.abort());
    running.set(keyOf(bridge), started);
    return started;
  }

  async function runAndReport(bridge: Bridge): Promise<void> {
    const { task, stop, failure } = running.get(keyOf(bridge)) ?? start(bridge);
    if (stop.signal.aborted) start(bridge);
    const status = JSON.stringify({
      ...task.status(),
      ...(failure && {
        state: 'failing',
        message: failure,
        ...(bridge.kind === 'source' && { reason: 'ListFailed' }),
      }),
    });
    if (status !== JSON.stringify(bridge.status))
      await saveStatus(registry, holder, bridge.state.uid, status);
  }

  const renewal = repeat('renew leases', RENEW_MS, registry.log, async () => {
    // Work stops before the leases can pass to another process, whatever becomes of the database.
    const safeUntil = performance.now() + LEASE_MS - RENEW_MS;
    const held = await renewLeases(registry, holder);
    clearTimeout(expiry);
    expiry = setTimeout(stopAllBut, Math.max(0, safeUntil - performance.now())).unref();
    stopAllBut(new Set(held.map(keyOf)));
    await Promise.all(held.map(runAndReport));
  });
  registry.tail.onMove(() => renewal.hurry(RENEW_AFTER_CHANGE_MS));

  return {
    queues: [],
    async stop() {
      await renewal.stop();
      stopAllBut();
      await releaseLeases(registry, holder);
    },
  };
}
