import { AsyncLocalStorage } from 'node:async_hooks';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

type Step = () => unknown;

const scopes = new AsyncLocalStorage<Step[]>();
const outermost: Step[] = [];

/** Runs `step` when the enclosing `withCleanup` ends: the test, or else the test file. */
export function defer(step: Step) {
  (scopes.getStore() ?? outermost).push(step);
}

/** Runs deferred steps, newest first. One that fails does not stop the rest. */
export async function cleanUp(steps = outermost) {
  const step = steps.pop();
  if (!step) return;
  try {
    await step();
  } finally {
    await cleanUp(steps);
  }
}

export async function withCleanup<T>(work: () => Promise<T>) {
  const steps: Step[] = [];
  try {
    return await scopes.run(steps, work);
  } finally {
    await cleanUp(steps);
  }
}

export async function temporaryFolder(name = 'folder') {
  const folder = await mkdtemp(join(tmpdir(), `rollcall-${name}-`));
  defer(() => rm(folder, { recursive: true, force: true, maxRetries: 5 }));
  return folder;
}
