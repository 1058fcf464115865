import { expect, test } from 'vitest';
import { enrol, moreRounds, reasonsOf, simulate, untilReason } from '../support/fleet.ts';
import { quickRounds, startBackend } from '../support/modes.ts';
import { succeed } from '../support/processes.ts';
import { createProvider } from '../support/providers.ts';
import { findProgram } from '../support/programs.ts';
import { subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

const prlimit = (pid, ...args) => succeed(findProgram('prlimit'), ['--pid', String(pid), ...args]);

test('a prober that stays out of file descriptors is one alert, and no cluster is blamed', async () => {
  const provider = await createProvider();
  const backend = await startBackend('PostgreSQL with Redis');
  const env = { ...backend.env, ...quickRounds, ...provider.env, ROLLCALL_STALE_AFTER: '6s' };
  const [api, prober] = await Promise.all(
    ['api,notifier', 'prober'].map((roles) => startRollcall({ roles, env })),
  );
  const hook = await subscribe(api, 'hook');
  const first = await enrol(api, 'address');
  const forLocalhost = await first.ca.issue({ commonName: 'named', hosts: ['localhost'] });
  await moreRounds(api, 'address', 3);

  const usual = (await prlimit(prober.pid, '--nofile', '--output=SOFT', '--noheadings')).trim();
  await prlimit(prober.pid, '--nofile=8:');
  await first.stop().then(first.start);
  // This is the prober's first lookup, for which glibc then reports that the name does not exist.
  const named = await simulate({ ca: first.ca, serverCertificate: forLocalhost });
  const { caData, token, port } = named;
  const byName = { server: `https://localhost:${port}`, caData, token };
  await api.api('POST', '/v1/clusters', { name: 'name', static: byName });
  const signed = await simulate();
  await provider.give(signed.token);
  const credentialProvider = { name: 'cloud', server: signed.server, caData };
  await api.api('POST', '/v1/clusters', { name: 'plugin', credentialProvider });

  const names = ['address', 'name', 'plugin'];
  for (const name of names) {
    expect((await untilReason(api, name, 'ProberOffline')).message).toContain('EMFILE');
  }
  await prlimit(prober.pid, `--nofile=${usual}:`);
  await expect
    .poll(() => hook.taken.map(({ json }) => `${json.alertaction} ${json.alertcondition}`))
    .toEqual(['trigger Probing', 'resolve Probing']);
  for (const name of names) {
    expect(await reasonsOf(api, name)).toEqual(['Healthy', 'ProberOffline', 'Healthy']);
  }
});
