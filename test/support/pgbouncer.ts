import { chmod, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { temporaryFolder } from './cleanup.ts';
import { unprivileged } from './postgres.ts';
import { freePort, startDaemon } from './processes.ts';
import { findProgram } from './programs.ts';

/** PgBouncer in transaction mode before a database. `url` is that database through it. */
export async function startPgBouncer(databaseUrl: string) {
  const url = new URL(databaseUrl);
  const folder = await temporaryFolder('pgbouncer');
  const port = await freePort();
  const config = `[databases]
* = host=127.0.0.1 port=${url.port} user=${url.username}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_login_retry = 1
log_connections = 0
log_disconnections = 0
`;
  await chmod(folder, 0o755);
  await writeFile(join(folder, 'pgbouncer.ini'), config);
  const daemon = await startDaemon(findProgram('pgbouncer'), ['pgbouncer.ini'], {
    ...unprivileged,
    cwd: folder,
    ready: (output) => output.includes('process up'),
  });
  url.port = String(port);
  return Object.assign(daemon, { url: url.href });
}
