import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Debian keeps PostgreSQL's server programs off the PATH, in a folder for each major version. */
function debianPostgresFolders(root = '/usr/lib/postgresql') {
  const versions = existsSync(root) ? readdirSync(root) : [];
  return versions.sort((a, b) => Number(b) - Number(a)).map((major) => join(root, major, 'bin'));
}

/** The path of a program that scripts/install-servers.sh installs. */
export function findProgram(name: string) {
  const folders = [
    join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'rollcall/tools/bin'),
    ...debianPostgresFolders(),
    ...(process.env.PATH ?? '').split(delimiter),
    '/usr/sbin',
  ];
  const path = folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
  if (path) return path;
  throw new Error(`${name} is not installed. Install it with: bash scripts/install-servers.sh`);
}
