// Lets `npm start` and `npm test` work on a fresh clone, and after a pull that changed the lockfile.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

function isInstalled([folder, { version, optional }]) {
  const manifest = `${folder}/package.json`;
  return existsSync(manifest) ? readJson(manifest).version === version : optional;
}

const locked = Object.entries(readJson('package-lock.json').packages).filter(([folder]) => folder);

if (!locked.every(isInstalled)) {
  console.error('Installing dependencies…');
  // The caller builds next, so `prepare` must not. No dependency needs its install script.
  const { status } = spawnSync('npm install --no-save --include=dev --ignore-scripts', {
    shell: true,
    stdio: 'inherit',
  });
  process.exitCode = status ?? 1;
}
