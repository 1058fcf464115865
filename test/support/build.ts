import { existsSync } from 'node:fs';
import { mkdir, open, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { waitForLock } from 'fs-native-extensions';
import { succeed } from './processes.ts';

export const projectRoot = fileURLToPath(new URL('../..', import.meta.url));
const cache = join(projectRoot, 'node_modules/.cache/rollcall');

/** Test runs in one checkout share `dist` and the cache, so they take turns to write them. */
export async function inTurn(name: string, work: () => Promise<unknown>, folder = cache) {
  await mkdir(folder, { recursive: true });
  const lock = await open(join(folder, `${name}.lock`), 'a');
  try {
    await waitForLock(lock.fd);
    await work();
  } finally {
    await lock.close();
  }
}

export function build() {
  return inTurn('build', () => succeed('npm', ['run', 'build'], { cwd: projectRoot }));
}

/** An initialised PGlite folder with no tables. Copying it saves most of a first start. */
export async function emptyDatabase() {
  const { dependencies } = JSON.parse(await readFile(join(projectRoot, 'package.json'), 'utf8'));
  const folder = join(cache, `pglite-${dependencies['@electric-sql/pglite']}`);
  await inTurn('pglite', async () => {
    if (existsSync(folder)) return;
    const draft = `${folder}.draft`;
    await rm(draft, { recursive: true, force: true });
    const { PGlite } = await import('@electric-sql/pglite');
    await (await PGlite.create(draft)).close();
    await rename(draft, folder);
  });
  return folder;
}
