import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { temporaryFolder } from './cleanup.ts';
import { freePort, startDaemon } from './processes.ts';
import { findProgram } from './programs.ts';
import { startReceiver } from './receivers.ts';

/** A real Alertmanager on loopback, whose notifications go to `pager`. */
export async function startAlertmanager({ resolveTimeout }: { resolveTimeout: string }) {
  const folder = await temporaryFolder('alertmanager');
  const pager = await startReceiver();
  const config = join(folder, 'alertmanager.yml');
  await writeFile(
    config,
    stringify({
      global: { resolve_timeout: resolveTimeout },
      route: { receiver: 'pager', group_by: ['...'], group_wait: '0s', group_interval: '1s' },
      receivers: [{ name: 'pager', webhook_configs: [{ url: pager.url, send_resolved: true }] }],
    }),
  );
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const daemon = await startDaemon(
    findProgram('prometheus-alertmanager'),
    [
      `--config.file=${config}`,
      `--storage.path=${folder}`,
      `--web.listen-address=${address}`,
      '--cluster.listen-address=',
    ],
    { ready: async () => (await fetch(`${url}/-/ready`)).ok },
  );
  return { url, daemon, pager, firing: async () => (await fetch(`${url}/api/v2/alerts`)).json() };
}
