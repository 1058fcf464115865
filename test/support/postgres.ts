import { chown } from 'node:fs/promises';
import pg from 'pg';
import { temporaryFolder } from './cleanup.ts';
import { freePort, startDaemon, succeed } from './processes.ts';
import { findProgram } from './programs.ts';

/** PostgreSQL refuses to run as root, so root runs it as nobody. */
export const unprivileged = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

async function query(url: string, sql: string, values?: unknown[]) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql, values)).rows;
  } finally {
    await client.end();
  }
}

/** A PostgreSQL server of its own on loopback. Only a `durable` one waits for the disk. */
export async function startPostgres({ durable = false } = {}) {
  const folder = await temporaryFolder('postgres');
  if (unprivileged) await chown(folder, unprivileged.uid, unprivileged.gid);
  const options = { ...unprivileged, cwd: folder };
  await succeed(
    findProgram('initdb'),
    ['-D', folder, '-U', 'postgres', '--auth=trust', '--encoding=UTF8', '--no-locale', '--no-sync'],
    options,
  );

  const postgres = await runPostgres(folder, durable);
  await postgres.admin('create role rollcall login');
  return postgres;
}

/** A read-only standby that streams from `primary`, until `select pg_promote()`. */
export async function startStandby(primary: { port: number }) {
  const folder = await temporaryFolder('standby');
  if (unprivileged) await chown(folder, unprivileged.uid, unprivileged.gid);
  const source = `postgres://postgres@127.0.0.1:${primary.port}`;
  await succeed(
    findProgram('pg_basebackup'),
    ['-d', source, '-D', folder, '--write-recovery-conf', '--checkpoint=fast', '--no-sync'],
    { ...unprivileged, cwd: folder },
  );
  return runPostgres(folder, false);
}

async function runPostgres(folder: string, durable: boolean) {
  const options = { ...unprivileged, cwd: folder };
  const port = await freePort();
  const urlOf = (user: string, name: string) => `postgres://${user}@127.0.0.1:${port}/${name}`;
  const admin = (sql: string) => query(urlOf('postgres', 'postgres'), sql);
  const settings = {
    port,
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
    fsync: durable,
  };
  const daemon = await startDaemon(
    findProgram('postgres'),
    ['-D', folder, ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`)],
    // SIGQUIT is the immediate shutdown: unlike SIGKILL, it takes the backends with it.
    { ...options, killSignal: 'SIGQUIT', ready: () => admin('select 1') },
  );

  let databases = 0;
  return Object.assign(daemon, {
    port,
    /** Runs a statement as the superuser. */
    admin,
    /** An empty database, owned by a role that is no superuser, as on a managed server. */
    async createDatabase() {
      const name = `rollcall_${++databases}`;
      await admin(`create database ${name} owner rollcall`);
      const url = urlOf('rollcall', name);
      return {
        url,
        query: (sql: string, values?: unknown[]) => query(url, sql, values),
        dump: () => succeed(findProgram('pg_dump'), [url]),
      };
    },
  });
}
