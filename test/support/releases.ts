import { existsSync } from 'node:fs';
import { mkdir, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { inTurn, projectRoot } from './build.ts';
import { run, succeed } from './processes.ts';
import { cleanEnv } from './rollcall.ts';

/** Every release that the current build must stay compatible with. Add a line for each new one. */
export const releases = [{ version: '0.1.0', commit: 'baece04b4c5c3ccfc7a266f60da12b888454b3cc' }];

const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'rollcall/releases');

async function buildInto(folder: string, commit: string) {
  const draft = `${folder}.draft`;
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft, { recursive: true });
  const archive = join(draft, 'source.tar');
  const { code, stderr } = await run('git', ['archive', '-o', archive, commit], {
    cwd: projectRoot,
  });
  if (code !== 0) {
    throw new Error(
      `This checkout lacks the released commit ${commit}. Run "git fetch --unshallow".\n${stderr}`,
    );
  }
  await succeed('tar', ['-xf', archive], { cwd: draft });
  // The release's own dependencies wrote its users' files. Installing them also builds it.
  await succeed('npm', ['ci', '--prefer-offline', '--no-audit'], { cwd: draft, env: cleanEnv() });
  await rename(draft, folder);
}

/** Builds a release from the repository's history, once for each machine. */
export async function buildRelease(commit: string) {
  const root = join(cache, commit);
  await inTurn(commit, async () => existsSync(root) || buildInto(root, commit), cache);
  return { root, command: [process.execPath, join(root, 'dist/apps/cli/main.js')] };
}
