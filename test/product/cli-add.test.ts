import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { defer, temporaryFolder } from '../support/cleanup.ts';
import { clientOf, startRollcall } from '../support/rollcall.ts';
import { startSimulatedCluster } from '../support/simulated-cluster.ts';

let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall();
});

async function simulated() {
  const cluster = await startSimulatedCluster();
  defer(cluster.stop);
  return cluster;
}

async function folderWith(files) {
  const folder = await temporaryFolder();
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), content);
  }
  return folder;
}

/** A kubeconfig from `{context name: [simulated cluster, user]}`. */
function kubeconfigOf(contexts, current?) {
  const entries = Object.entries(contexts);
  return stringify({
    'current-context': current,
    contexts: entries.map(([name]) => ({ name, context: { cluster: name, user: name } })),
    clusters: entries.map(([name, [{ server, caData }]]) => ({
      name,
      cluster: { server, 'certificate-authority-data': caData },
    })),
    users: entries.map(([name, [{ token }, user = { token }]]) => ({ name, user })),
  });
}

const add = (line, options) =>
  rollcall.cli(['cluster', 'add', ...line.split(' ').filter(Boolean)], options);
const get = async (name) => (await rollcall.api('GET', `/v1/clusters/${name}`)).body;

test('with no argument, the current context of ~/.kube/config is added under its own name', async () => {
  const cluster = await simulated();
  const arn = 'arn:aws:eks:eu-west-1:111122223333:cluster/Shop';
  const config = kubeconfigOf(
    { other: [cluster, { exec: { command: 'aws' } }], [arn]: [cluster] },
    arn,
  );
  const HOME = await folderWith({ '.kube/config': config });
  expect(await add('', { env: { HOME } })).toEqual({
    code: 0,
    stdout: `Registered shop: ${cluster.server}, Kubernetes v1.34.3, 1 node, Ready\n`,
    stderr: '',
  });
});

test('KUBECONFIG merges as in kubectl, and each path is relative to its own file', async () => {
  const cluster = await simulated();
  const { cert, key } = await cluster.ca.issue({ commonName: 'someone' });
  const user = {
    'client-certificate': 'tls/me.crt',
    'client-key': 'tls/me.key',
    tokenFile: 'token',
  };
  const cwd = await folderWith({
    'a/config': stringify({
      'current-context': 'merged',
      clusters: [
        { name: 'c', cluster: { server: cluster.server, 'certificate-authority': 'ca.crt' } },
      ],
    }),
    'a/ca.crt': cluster.ca.cert,
    empty: '',
    'b/config': stringify({
      'current-context': 'loses',
      contexts: [{ name: 'merged', context: { cluster: 'c', user: 'u' } }],
      clusters: [{ name: 'c', cluster: { server: 'https://127.0.0.1:1' } }],
      users: [
        { name: 'u', user },
        { name: 'unused', user: { tokenFile: 'missing' } },
      ],
    }),
    'b/tls/me.crt': cert,
    'b/tls/me.key': key,
    'b/token': Buffer.from(`\uFEFF${cluster.token}\r\n`, 'utf16le'),
  });
  const KUBECONFIG = ['missing', 'a/config', '', 'empty', 'b/config'].join(delimiter);
  expect((await add('', { cwd, env: { KUBECONFIG } })).stderr).toBe('');
  expect(await get('merged')).toMatchObject({
    endpoint: cluster.server,
    credential: { kind: 'token+certificate' },
  });
});

test("only the selected context leaves the machine, without a plugin's arguments", async () => {
  const cluster = await simulated();
  const bodies = [];
  const recorder = createServer(async (request, response) => {
    bodies.push(await text(request));
    const problem = { type: '', title: '', status: 404, code: 'not_found', detail: 'No.' };
    response.writeHead(404).end(JSON.stringify(problem));
  });
  defer(() => recorder.close().closeAllConnections());
  await once(recorder.listen(0, '127.0.0.1'), 'listening');
  const exec = {
    command: 'login',
    args: ['private-1'],
    env: [{ name: 'KEY', value: 'private-2' }],
  };
  const input = kubeconfigOf({
    chosen: [cluster, { exec }],
    other: [cluster, { token: 'private-3' }],
  });
  const { cli } = clientOf(`http://127.0.0.1:${recorder.address().port}`, 'token');
  await cli('cluster add --kubeconfig - --context chosen'.split(' '), { input });
  expect(bodies.join()).toContain(cluster.server);
  expect(bodies.join()).not.toContain('private');
});

test('every optional field has a flag, and adding again says what changed', async () => {
  const cluster = await simulated();
  const again = (line) => add(`flags --kubeconfig - ${line}`, { input: cluster.kubeconfig() });
  const server = `https://localhost:${cluster.port}`;
  await again(
    `--server ${server} --tls-server-name localhost --provider k3s --default -n a,b -l env=prod ` +
      '--annotation note=a,b=c --probe-interval 1m --probe-timeout 9s --failure-threshold 4 ' +
      '--server-endpoint 10.0.0.0/8=inner:443 --auth-user User/me --auth-controller Secret/ns/bot ' +
      '--credential-expires 2099-01-01T02:00:00+02:00',
  );
  expect(await get('flags')).toMatchObject({
    endpoint: server,
    provider: 'k3s',
    default: true,
    namespaces: ['a', 'b'],
    labels: { env: 'prod' },
    annotations: { note: 'a,b=c' },
    probe: { interval: '1m', timeout: '9s', failureThreshold: 4 },
    serverEndpoints: [{ clientCIDR: '10.0.0.0/8', serverAddress: 'inner:443' }],
    authInfo: {
      user: { kind: 'User', name: 'me' },
      controller: { kind: 'Secret', namespace: 'ns', name: 'bot' },
    },
    credentialExpires: '2099-01-01T00:00:00.000Z',
  });
  expect((await again('')).stdout).toMatch(/^Rotated/);
  expect((await again('')).stdout).toMatch(/^Nothing changed/);
  expect((await again('--no-default')).stdout).toMatch(/^Updated/);
  expect(await get('flags')).toMatchObject({ namespaces: ['a', 'b'], default: false });
});

test('a second name for one cluster needs --force', async () => {
  const input = (await simulated()).kubeconfig();
  await add('first --kubeconfig -', { input });
  expect((await add('second --kubeconfig -', { input })).stderr).toContain('registered as first');
  expect((await add('second --kubeconfig - --force', { input })).code).toBe(0);
});

test('--all-contexts reports each context, and a bad one stops no other', async () => {
  const [one, two, dead] = await Promise.all([simulated(), simulated(), simulated()]);
  await dead.stop();
  const input = kubeconfigOf({
    dead: [dead],
    'all-one': [one],
    plugin: [one, { exec: { command: 'aws' } }],
    unreadable: [one, { tokenFile: 'missing' }],
    'me@twin': [one],
    'you@twin': [two],
    'all-two': [two],
  });
  const { code, stdout, stderr } = await add('--all-contexts --kubeconfig -', { input });
  expect(stdout.trim().split('\n')).toEqual(
    [
      /^CONTEXT {6}NAME {9}RESULT {7}DETAIL$/,
      /^dead +dead +failed/,
      /^all-one {6}all-one {6}registered {3}https/,
      /^plugin .*"aws".*--service-account/,
      /^unreadable .*no such file.*tokenFile/,
      /^me@twin .*Several contexts/,
      /^you@twin .*Several contexts/,
      /^all-two +all-two +registered/,
    ].map((line) => expect.stringMatching(line)),
  );
  expect([code, stderr]).toEqual([1, '5 of 7 contexts failed.\n']);
});

test('--all-contexts contacts several at once, and recognises who runs each new one', async () => {
  const clusters = await Promise.all([simulated(), simulated(), simulated()]);
  const waiting = new Map();
  for (const cluster of clusters) {
    // None answers until all three have been asked.
    cluster.setFault((request, response) => {
      if (waiting.size === clusters.length) return false;
      waiting.set(cluster, [...(waiting.get(cluster) ?? []), [request, response]]);
      if (waiting.size < clusters.length) return true;
      for (const [held, reply] of [...waiting.values()].flat())
        held.socket.server.emit('request', held, reply);
      return true;
    });
  }
  const input = kubeconfigOf({
    'arn:aws:eks:eu-west-1:111122223333:cluster/pay': [clusters[0]],
    gke_shop_europe_web: [clusters[1]],
    homemade: [clusters[2]],
  });
  const providers = async (flags = '') =>
    JSON.parse(
      (await add(`--all-contexts --kubeconfig - -o json${flags}`, { input })).stdout,
    ).results.map(({ cluster, error }) => cluster?.provider ?? error);
  expect(await providers()).toEqual(['eks', 'gke', 'byo']);
  expect(await providers(' --provider ours')).toEqual(['ours', 'ours', 'ours']);
  expect(await providers()).toEqual(['ours', 'ours', 'ours']);
});

const nowhere = { server: 'https://127.0.0.1:1', token: 'secret' };
const twoContexts = kubeconfigOf({ a: [nowhere], b: [nowhere] });

test.each([
  ['', '', /no kubeconfig at .*\.kube/],
  ['--kubeconfig missing.yaml', '', /Cannot read missing.yaml: no such file/],
  ['--kubeconfig -', '', /no context in standard input/],
  ['--kubeconfig -', twoContexts, /Name one of: a, b/],
  ['--kubeconfig - --context c', twoContexts, /no context named "c". Its contexts: a, b/],
  ['--kubeconfig - --context a', twoContexts.replaceAll('name: b', 'name: a'), /several contexts/],
  ['--kubeconfig -', 'users:\n- token: "secret', /standard input: .*line 2/],
  ['Prod_EU --kubeconfig -', twoContexts, /DNS label/],
  ['--rotate', '', /go with --service-account/],
  ['--label env', '', /"=" between/],
  ['--probe-interval 5', '', /probe.interval: must be a duration/],
])('"cluster add %s" fails with the cause (%#)', async (line, input, message) => {
  const result = await add(line, { input });
  expect(result).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(message) });
  expect(result.stderr).not.toContain('secret');
});
