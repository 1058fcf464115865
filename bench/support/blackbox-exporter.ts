import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { stringify } from 'yaml';
import { defer, temporaryFolder } from '../../test/support/cleanup.ts';
import { freePort, run, startDaemon } from '../../test/support/processes.ts';
import { findProgram } from '../../test/support/programs.ts';
import type { Fleet } from './fleet.ts';

/** blackbox_exporter with a module, `readyz`, that makes the same check as a round of Rollcall. */
export async function startBlackboxExporter(fleet: Fleet) {
  const program = findProgram('prometheus-blackbox-exporter');
  const folder = await temporaryFolder('blackbox');
  const [caFile, configFile] = ['ca.crt', 'blackbox.yml'].map((name) => join(folder, name));
  const http = {
    preferred_ip_protocol: 'ip4',
    follow_redirects: false,
    bearer_token: fleet.token,
    tls_config: { ca_file: caFile },
    fail_if_body_not_matches_regexp: ['^ok$'],
  };
  await writeFile(caFile, fleet.caCert);
  await writeFile(
    configFile,
    stringify({ modules: { readyz: { prober: 'http', timeout: '5s', http } } }),
  );

  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const { pid } = await startDaemon(
    program,
    [`--config.file=${configFile}`, `--web.listen-address=${address}`],
    { ready: async () => (await fetch(`${url}/-/healthy`)).ok },
  );
  const { stdout, stderr } = await run(program, ['--version']);
  return { url, pid, version: (stdout + stderr).match(/version (\S+)/)[1] };
}

/**
 * Asks the exporter about each cluster once per interval, evenly spread and over kept connections,
 * as Prometheus does. Returns a function that counts the failures so far.
 */
export function scrapeFleet(exporterUrl: string, fleet: Fleet, intervalMs: number) {
  const pool = new Pool(exporterUrl);
  let failures = 0;
  let scraping = true;
  defer(() => {
    scraping = false;
    return pool.destroy();
  });

  async function scrape(server: string) {
    const query = { module: 'readyz', target: `${server}/readyz` };
    const { body } = await pool.request({ method: 'GET', path: '/probe', query });
    return /^probe_success 1$/m.test(await body.text());
  }

  fleet.clusters.forEach(async ({ server }, index) => {
    let due = performance.now() + (intervalMs * index) / fleet.clusters.length;
    for (; scraping; due += intervalMs) {
      await sleep(Math.max(0, due - performance.now()), undefined, { ref: false });
      if (!(await scrape(server).catch(() => false))) failures += 1;
    }
  });
  return () => failures;
}
