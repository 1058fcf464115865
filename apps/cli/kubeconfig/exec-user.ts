import { existsSync, realpathSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { EXEC_API_VERSION } from '../login/credential.ts';

/** `rollcall` if the PATH leads to this very program, since that outlasts an upgrade of Node. */
function ownCommand(): string[] {
  const script = realpathSync(process.argv[1] ?? '');
  const onPath = (process.env.PATH ?? '')
    .split(delimiter)
    // npm puts these on the PATH only while it runs something.
    .filter((folder) => !folder.includes('node_modules'))
    .map((folder) => join(folder, 'rollcall'))
    .find((path) => existsSync(path));
  return onPath && realpathSync(onPath) === script
    ? ['rollcall']
    : [process.execPath, ...process.execArgv, script];
}

/** A kubeconfig's user that holds no token, and gets one from `rollcall credential`. */
export function execUser(url: string): object {
  const [command, ...args] = ownCommand();
  const env = ['ROLLCALL_DATA_DIR', 'NODE_EXTRA_CA_CERTS'].flatMap((name) => {
    const path = process.env[name];
    return path ? { name, value: resolve(path) } : [];
  });
  return {
    exec: {
      apiVersion: EXEC_API_VERSION,
      command,
      args: [...args, 'credential', url],
      env: env.length > 0 ? env : undefined,
      interactiveMode: 'Never',
      installHint: 'Install the rollcall command, then run "rollcall kubeconfig --merge" again.',
    },
  };
}
