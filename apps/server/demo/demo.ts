import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { z } from 'zod';
import { RollcallClient } from '#client';
import { readSettings } from '#runtime';
import { createAuthority, issueServerCertificate } from '#seal';
import { print, printNote } from '#terminal';
import { commandFor, invitation } from '../banner.ts';
import { serve } from '../serve.ts';
import { listenOnLoopback } from './loopback.ts';
import { type Fault, type SimulatedCluster, simulateCluster } from './simulated-cluster.ts';

const FIRST_OUTAGE_MS = 5000;
const OUTAGE_GAP_MS = 20_000;
const OUTAGES_AT_ONCE = 2;
const FAULTS: Fault[] = ['refuses', 'etcd', 'token'];
/** The one whose credential is about to expire. */
const EXPIRING = 15;
/** The one whose admission webhook is dead. */
const DEAD_WEBHOOK = 5;

const places = ['prod', 'staging', 'dev'].flatMap((env) =>
  ['shop', 'search', 'ml'].flatMap((team) =>
    ['eu-west', 'eu-north', 'us-east', 'ap-south'].map((region) => ({ env, team, region })),
  ),
);

async function registerFleet(client: RollcallClient): Promise<SimulatedCluster[]> {
  const authority = await createAuthority();
  const certificate = await issueServerCertificate(authority, ['127.0.0.1']);
  async function register(
    labels: (typeof places)[number],
    index: number,
  ): Promise<SimulatedCluster> {
    const { env, team, region } = labels;
    const cluster = await simulateCluster(certificate, {
      version: ['v1.37.1', 'v1.36.4', 'v1.36.2'][index % 3] ?? '',
      nodes: (env === 'prod' ? 12 : 3) + (index % 5),
      gpusPerNode: team === 'ml' ? 4 : 0,
      latencyMs: 8 + 12 * (index % 4),
    });
    if (index === DEAD_WEBHOOK) cluster.suffer('webhook');
    const body = {
      name: `${env}-${team}-${region}`,
      provider: 'simulated',
      labels,
      static: { server: cluster.server, token: randomUUID(), caData: btoa(authority.cert) },
      credentialExpires: new Date(
        Date.now() + (index === EXPIRING ? 9 : 200) * 86_400_000,
      ).toISOString(),
    };
    await client.call('registerCluster', { body });
    return cluster;
  }
  return pMap(places, register, { concurrency: 8 });
}

const alertSchema = z.object({
  alertaction: z.string(),
  subject: z.string(),
  data: z.object({ data: z.object({ reason: z.string().default('Removed') }) }),
});

/** A webhook receiver that prints each alert. Resolves to its URL. */
async function startPager(): Promise<string> {
  const server = createServer((request, response) => {
    void json(request)
      .then((body) => alertSchema.parse(body))
      .then(
        ({ alertaction, subject, data }) =>
          print(
            `${new Date().toTimeString().slice(0, 8)}  ${alertaction}  ${subject}: ${data.data.reason}`,
          ),
        () => print('The subscription "terminal" got a message that is no alert of a cluster.'),
      )
      .finally(() => response.end());
  });
  return `http://127.0.0.1:${await listenOnLoopback(server)}`;
}

async function stageOutages(fleet: SimulatedCluster[], signal: AbortSignal): Promise<never> {
  const others = fleet.toSpliced(DEAD_WEBHOOK, 1);
  // The stride shares no factor with their number, so each has its turn.
  const victim = (turn: number): SimulatedCluster | undefined => others[(turn * 8) % others.length];
  await sleep(FIRST_OUTAGE_MS, undefined, { signal });
  for (let turn = 0; ; turn += 1) {
    victim(turn - OUTAGES_AT_ONCE)?.suffer();
    victim(turn)?.suffer(FAULTS[turn % FAULTS.length]);
    await sleep(OUTAGE_GAP_MS, undefined, { signal });
  }
}

/** Runs a throwaway registry. No variable is read, so it cannot touch a real one. */
export async function demo(port: string): Promise<void> {
  const dataDir = mkdtempSync(join(tmpdir(), 'rollcall-demo-'));
  // A server that stops ends the process, and would not wait for a removal that is under way.
  process.on('exit', () => rmSync(dataDir, { recursive: true, force: true }));
  const settings = readSettings(
    {
      dataDir,
      port,
      tlsPort: '0',
      logLevel: 'warn',
      checkInterval: '15s',
      checkConfirmAfter: '5s',
    },
    {},
  );
  printNote('Starting the embedded database, which takes some seconds.');
  await serve(settings, async (registry, url, stopping) => {
    const client = new RollcallClient({ url, token: registry.settings.rootToken ?? '' });
    printNote(`Registering ${places.length} simulated clusters.`);
    const fleet = await registerFleet(client);
    await client.call('createSubscription', {
      body: { name: 'terminal', kind: 'webhook', conditions: ['*'], url: await startPager() },
    });
    await client.call('createSilence', {
      body: {
        selector: 'env=dev',
        schedule: { cron: '0 2 * * SUN', duration: '2h' },
        maintenance: true,
        comment: 'Weekly patching',
      },
    });
    stageOutages(fleet, stopping).catch(() => undefined);
    printNote(`
${invitation(registry, url)}

Or, from another terminal:

  ${commandFor(settings)} cluster list

In its place, try "alerts", "uptime --group-by team" or "get pods -A --image log4j".

One cluster has a dead admission webhook, and one a credential that expires soon.
Every ${OUTAGE_GAP_MS / 1000}s another fails, and it recovers later. The alerts appear below.
Ctrl-C ends the demo and deletes its data.
`);
  });
}
