import { join } from 'node:path';
import type { Registry } from '#registry';
import { settingDefinitions, type Settings } from '#runtime';

const quoted = (path: string): string =>
  /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;

/** What a person who starts the embedded registry needs next. `given` is before anything is generated. */
export function banner(given: Settings, { policy }: Registry, url: string): string {
  const { dataDir, rootToken, allowedCidrs } = given;
  const { schema, default: usualFolder } = settingDefinitions.dataDir;
  const command = [
    dataDir !== schema.parse(usualFolder) && `ROLLCALL_DATA_DIR=${quoted(dataDir)}`,
    rootToken && 'ROLLCALL_TOKEN=<your root token>',
    process.env.npm_command ? 'npx rollcall' : 'rollcall',
    'cluster add',
  ];
  return [
    `Rollcall is serving at ${url}, with its data in ${dataDir}.`,
    !rootToken && `The root token is in ${join(dataDir, 'root-token')}.`,
    !allowedCidrs &&
      policy.allowedCidrs.length > 0 &&
      'It may dial loopback and private addresses. Set ROLLCALL_ALLOWED_CIDRS to change that.',
    "\nAdd the cluster of your kubeconfig's current context, from another terminal:\n",
    `  ${command.filter(Boolean).join(' ')}\n`,
  ]
    .filter(Boolean)
    .join('\n');
}
