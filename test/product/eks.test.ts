import { beforeAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { awsSettings, ROLE, simulateEks, startEks } from '../support/aws.ts';
import { defer } from '../support/cleanup.ts';
import { eventsOf, newOrg, problem } from '../support/fleet.ts';
import { subscribe } from '../support/receivers.ts';
import { startRollcall } from '../support/rollcall.ts';

let eks, rollcall;

beforeAll(async () => {
  eks = await startEks();
  const quick = { ROLLCALL_CLOUD_LIST_INTERVAL: '1s', ROLLCALL_SOURCE_ALERT_AFTER: '3s' };
  rollcall = await startRollcall({ env: { ...(await awsSettings(eks.url)), ...quick } });
});

async function startSource(name, regions, ...flags) {
  defer(() => rollcall.api('DELETE', `/v1/sources/${name}?prune=true`));
  defer(() => (eks.fault = () => undefined));
  const args = ['--kind', 'EKS', '--provider', 'aws', '--region', regions, ...flags];
  expect(await rollcall.cli(['source', 'create', name, ...args])).toMatchObject({ code: 0 });
  return expect.poll.bind(
    null,
    async () => (await rollcall.api('GET', `/v1/sources/${name}`)).body.status,
  );
}

const clusters = async () => (await rollcall.api('GET', '/v1/clusters')).body.clusters;
const names = async () => (await clusters()).map(({ name }) => name);

test('every page of every region is imported, through throttling, as the role and with tags as labels', async () => {
  const tags = { Team: 'Data & AI', 'aws:cloudformation:stack-id': 'x', env: 'prod' };
  const first = await eks.add('eu-west-1', 'Prod_EU', { tags });
  for (const name of ['b', 'c', 'd', 'e']) await eks.add('eu-west-1', name);
  await eks.add('us-east-1', 'us');
  const building = await eks.add('us-east-1', 'new', { status: 'CREATING' });
  let throttled = 0;
  eks.fault = ({ start }) => (start === 2 && throttled++ < 2 ? 429 : undefined);

  const status = await startSource('all', 'eu-west-1,us-east-1', '--role-arn', ROLE);
  await status().toMatchObject({
    state: 'ok',
    imported: 6,
    problems: [{ object: 'us-east-1/new', state: 'waiting' }],
  });
  expect(throttled).toBeGreaterThan(2);
  const prod = (await clusters()).find(({ name }) => name === 'prod-eu');
  expect(prod).toMatchObject({ provider: 'eks', credential: { kind: 'provider' } });
  expect(prod.labels).toEqual({ Team: 'Data-AI', env: 'prod' });
  expect([...first.signers]).toEqual(['ASSUMED eu-west-1']);
  expect(building.requests).toEqual([]);

  eks.regions['us-east-1'].new.status = 'ACTIVE';
  delete eks.regions['eu-west-1'].b;
  await expect.poll(names).toEqual(['c', 'd', 'e', 'new', 'prod-eu', 'us']);
});

test('a list with a page missing removes nothing, and is an alert until it is whole again', async () => {
  for (const name of ['p', 'q', 'r']) await eks.add('eu-north-1', name);
  const hook = await subscribe(rollcall, 'partial');
  const status = await startSource('paged', 'eu-north-1');
  await status().toMatchObject({ state: 'ok', imported: 3 });

  eks.fault = ({ start }) => (start > 0 ? 403 : undefined);
  delete eks.regions['eu-north-1'].p;
  await eks.add('eu-north-1', 's');
  await expect
    .poll(() => hook.taken.map(({ json }) => json))
    .toMatchObject([
      { alertaction: 'trigger', alertsource: 'paged', alertcondition: 'SourceAvailable' },
    ]);
  expect((await rollcall.cli(['alerts'])).stdout).toMatch(
    /^source\/paged +SourceAvailable +ListFailed +firing.*AccessDenied/m,
  );
  expect(await names()).toEqual(['p', 'q', 'r']);

  eks.fault = () => undefined;
  await expect.poll(names).toEqual(['q', 'r', 's']);
  await expect
    .poll(() => hook.taken.map(({ json }) => json.alertaction))
    .toEqual(['trigger', 'resolve']);
});

test('a source that loses most of its clusters holds them, across a restart, until an admin confirms', async () => {
  for (const name of ['w', 'x', 'y', 'z']) await eks.add('ap-south-1', name);
  const status = await startSource('shrinks', 'ap-south-1');
  await status().toMatchObject({ state: 'ok', imported: 4 });
  eks.regions['ap-south-1'] = { z: eks.regions['ap-south-1'].z };
  const held = { state: 'failing', reason: 'ConfirmationNeeded', held: ['w', 'x', 'y'] };
  await status().toMatchObject(held);
  await rollcall.restart();
  await status().toMatchObject(held);
  expect((await rollcall.cli(['source', 'get', 'shrinks'])).stdout).toMatch(/CONFIRMED\nw\nx\ny\n/);

  const confirm = (count) => rollcall.cli(['source', 'confirm', 'shrinks', '--count', count]);
  expect((await confirm('2')).stderr).toMatch(/remove 3 clusters, not 2/);
  expect(await names()).toHaveLength(4);
  expect((await confirm('3')).stdout).toBe('Removed 3 clusters.\n');
  await status().toMatchObject({ state: 'ok', imported: 1 });
  expect(await eventsOf(rollcall, 'cluster=w&type=ClusterDeregistered')).toMatchObject([
    { actor: 'root' },
  ]);
});

test('a source is changed in place, after a dry run that changes nothing', async () => {
  await eks.add('ca-central-1', 'live', { tags: { env: 'prod' } });
  await eks.add('ca-central-1', 'toy', { tags: { env: 'dev' } });
  const status = await startSource('edited', 'ca-central-1', '--label', 'a=1,b=2');
  await status().toMatchObject({ state: 'ok', imported: 2 });
  const update = (...more) =>
    rollcall.cli(['source', 'update', 'edited', '-l', 'env=prod', '--label', 'a-', ...more]);
  expect((await update('--dry-run')).stdout).toMatch(
    /^update +live .*^remove +toy .*^1 to update, 1 to remove/ms,
  );
  expect(await eventsOf(rollcall, 'type=SourceUpdated')).toEqual([]);

  await update();
  await expect
    .poll(async () => (await clusters()).map(({ labels }) => labels))
    .toEqual([{ env: 'prod', b: '2' }]);
  await rollcall.cli(['source', 'update', 'edited', '-l', '']);
  await expect.poll(names).toEqual(['live', 'toy']);
});

test("only the orgs and roles in the provider file may use the operator's identity", async () => {
  const source = { name: 'prying', kind: 'EKS', provider: 'aws', regions: ['eu-west-1'] };
  let calls = 0;
  eks.fault = () => void (calls += 1);
  const other = await newOrg(rollcall, 'other');
  for (const query of ['', '?dryRun=true']) {
    expect(await other.api('POST', `/v1/sources${query}`, source)).toMatchObject(
      problem(403, 'forbidden', 'not one that this org may use'),
    );
    expect(
      await rollcall.api('POST', `/v1/sources${query}`, { ...source, roleArn: `${ROLE}-admin` }),
    ).toMatchObject(problem(403, 'forbidden', 'may not assume'));
  }
  expect(calls).toBe(0);
  expect((await other.cli(['provider', 'list'])).stdout).toBe('');
  expect((await rollcall.cli(['provider', 'list'])).stdout).toMatch(/^aws +aws +https/m);
});

test("cluster add takes an aws provider's region and role from the context's own plugin", async () => {
  const cluster = await simulateEks();
  const config = parse(cluster.kubeconfig());
  const args = [
    '--region',
    'eu-west-3',
    'eks',
    'get-token',
    '--cluster-name',
    'Shop',
    '--role-arn',
    ROLE,
  ];
  config.users[0].user = { exec: { command: 'aws', args } };
  const added = await rollcall.cli(
    ['cluster', 'add', 'shop', '--kubeconfig', '-', '--credential-provider', 'aws', '-o', 'json'],
    { input: stringify(config) },
  );
  expect(JSON.parse(added.stdout)).toMatchObject({
    provider: 'eks',
    credential: { kind: 'provider' },
  });
  expect([...cluster.signers]).toEqual(['ASSUMED eu-west-3']);
});

test.each([
  ['--kind EKS --provider aws', /^--region: is required for the kind EKS/],
  ['--kind ArgoCD --cluster hub -n argocd --role-arn x', /--role-arn: must be like arn/],
  [
    '--kind ArgoCD --cluster hub -n argocd --key value',
    /--key: goes only with the kind Kubeconfig/,
  ],
])('source create %s names the flag at fault', async (flags, message) => {
  expect((await rollcall.cli(['source', 'create', 'bad', ...flags.split(' ')])).stderr).toMatch(
    message,
  );
});
