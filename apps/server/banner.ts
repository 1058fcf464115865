import { join } from 'node:path';
import type { Registry } from '#registry';
import { LINK_HOURS, signInLink } from '#registry/access';
import { settingDefinitions, type Settings } from '#runtime';

const quoted = (path: string): string =>
  /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;

/** How to call `rollcall` so that it finds the embedded registry with these settings. */
export function commandFor({ dataDir, rootToken }: Settings): string {
  const { schema, default: usualFolder } = settingDefinitions.dataDir;
  return [
    dataDir !== schema.parse(usualFolder) && `ROLLCALL_DATA_DIR=${quoted(dataDir)}`,
    rootToken && 'ROLLCALL_TOKEN=<your root token>',
    process.env.npm_command ? 'npx rollcall' : 'rollcall',
  ]
    .filter(Boolean)
    .join(' ');
}

export const invitation = (registry: Registry, url: string): string =>
  `Open the console. For ${LINK_HOURS} hours this link signs its holder in as root:\n\n  ${signInLink(registry, url)}`;

/** What a person who starts the embedded registry needs next. `given` is before anything is generated. */
export function banner(given: Settings, registry: Registry, url: string): string {
  const { dataDir, rootToken, allowedCidrs, roles } = given;
  return [
    `Rollcall is serving at ${url}, with its data in ${dataDir}.`,
    !rootToken && `The root token is in ${join(dataDir, 'root-token')}.`,
    !allowedCidrs &&
      registry.policy.allowedCidrs.length > 0 &&
      'It may dial loopback and private addresses. Set ROLLCALL_ALLOWED_CIDRS to change that.',
    roles.includes('api') && `\n${invitation(registry, url)}`,
    "\nAdd the cluster of your kubeconfig's current context, from another terminal:\n",
    `  ${commandFor(given)} cluster add\n`,
  ]
    .filter(Boolean)
    .join('\n');
}
