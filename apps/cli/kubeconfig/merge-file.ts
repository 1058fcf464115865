import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { messageOf, systemMessage } from '#terminal';
import { kubeconfigPaths } from '../onboarding/local-kubeconfig.ts';
import { readText } from '../read-text.ts';
import type { FleetConfig } from './fleet-config.ts';
import { contextsIn, type Merged, mergeKubeconfig, type MergeOptions } from './merge.ts';

/** Takes the lock that kubectl takes to write a kubeconfig, and returns what releases it. */
async function lock(file: string): Promise<() => Promise<void>> {
  const path = `${file}.lock`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(path, '', { flag: 'wx' }).catch((cause: unknown) => {
    const remedy = existsSync(path)
      ? ' If no other program is writing the kubeconfig, remove that file.'
      : '';
    throw new Error(`Cannot create ${path}: ${systemMessage(cause)}.${remedy}`, { cause });
  });
  return () => rm(path, { force: true });
}

async function withText<Result>(file: string, use: (text: string) => Result): Promise<Result> {
  const text = existsSync(file) ? await readText(file) : '';
  try {
    return use(text);
  } catch (cause) {
    throw new Error(`Nothing was changed. In ${file}: ${messageOf(cause)}.`, { cause });
  }
}

/**
 * Merges into the file of the last merge or else, as kubectl adds a context, into the first that
 * exists, or the last.
 */
export async function mergeIntoOwnFile(
  fleet: FleetConfig,
  options: Omit<MergeOptions, 'taken'>,
): Promise<Merged & { file: string }> {
  const paths = [...new Set(kubeconfigPaths())];
  const present = paths.filter((path) => existsSync(path));
  const earlier = await Promise.all(
    present.map((path) => withText(path, (text) => text.includes(options.owner))),
  );
  const file = present[earlier.indexOf(true)] ?? present[0] ?? paths.at(-1) ?? '';
  const others = present.filter((path) => path !== file);
  const taken = new Set(
    (await Promise.all(others.map((other) => withText(other, contextsIn)))).flat(),
  );
  const unlock = await lock(file);
  try {
    const merged = await withText(file, (text) =>
      mergeKubeconfig(text, fleet, { ...options, taken }),
    );
    // This creates a missing file even behind a link. The atomic write then keeps the link and the mode.
    await writeFile(file, '', { flag: 'a', mode: 0o600 });
    await writeFileAtomic(file, merged.text);
    return { ...merged, file };
  } finally {
    await unlock();
  }
}
