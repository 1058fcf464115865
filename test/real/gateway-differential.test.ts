import { connect } from 'node:net';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, test } from 'vitest';
import { eventsOf, newToken } from '../support/fleet.ts';
import { callRaw } from '../support/gateway.ts';
import { startHop } from '../support/hop.ts';
import { startPod } from '../support/kubelet.ts';
import { kubectlWith, startKubernetes } from '../support/kubernetes.ts';
import { freePort, run } from '../support/processes.ts';
import { findProgram } from '../support/programs.ts';
import { startRollcall } from '../support/rollcall.ts';
import { register } from './steps.ts';

const SECRET = 'hunter2-hunter2';

let kubernetes, rollcall, hop, reader, direct, writing, reading, bounded;

/** kubectl in the namespace `shop`. A command is split at spaces unless it is a list. */
async function kubectlOn(kubeconfig: string, context: string) {
  const { file } = await kubectlWith(kubeconfig);
  const env = { PATH: process.env.PATH, HOME: dirname(file), KUBECONFIG: file };
  return (command: string | string[], input?: object) => {
    const args = Array.isArray(command) ? command : command.split(' ');
    return run(findProgram('kubectl'), [`--context=${context}`, '--namespace=shop', ...args], {
      env,
      input: input && JSON.stringify(input),
    });
  };
}

const through = async (caller, cluster) =>
  kubectlOn((await caller.cli(['kubeconfig'])).stdout, cluster);

beforeAll(async () => {
  [kubernetes, rollcall, hop] = await Promise.all([
    startKubernetes(),
    startRollcall({ roles: 'api' }),
    startHop(),
  ]);
  const create = (path, name, rest = {}) =>
    kubernetes.api('POST', `/api/v1/${path}`, { metadata: { name }, ...rest });
  await create('namespaces', 'shop');
  await create('namespaces/shop/serviceaccounts', 'default');
  await create('namespaces/shop/configmaps', 'keep');
  await create('namespaces/shop/secrets', 'password', { stringData: { password: SECRET } });
  await startPod(kubernetes);

  const { port } = kubernetes.apiserver;
  const kubeconfig = kubernetes.kubeconfig().replace(`:${port}`, `:${await hop.route(port)}`);
  await register(rollcall, 'prod', kubeconfig);
  await register(rollcall, 'shop', kubeconfig, { namespaces: ['shop'], force: true });
  reader = await newToken(rollcall, 'reader', 'viewer', { gateway: 'read' });
  [direct, writing, reading, bounded] = await Promise.all([
    kubectlOn(kubernetes.kubeconfig(), 'real'),
    through(rollcall, 'prod'),
    through(reader, 'prod'),
    through(rollcall, 'shop'),
  ]);
});

/** Takes out what differs between any two runs: ids, versions and times. */
const steady = (text: string) =>
  text
    .replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, 'UID')
    .replace(/(resourceVersion"?: ?)"\d+"/g, '$1N')
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z|\w{3}, \d\d \w{3} \d{4} [\d:]+ \+\d{4}/g, 'TIME')
    .replace(/\b(\d+m)?\d+[sm]\b/g, 'AGE')
    .replace(/ +/g, ' ');

/** A step is a command, or `{command, input, fails}`. */
async function transcript(kubectl, steps) {
  const results = [];
  for (const step of steps) {
    const { command = step, input, fails = false } = step;
    const { code, stdout, stderr } = await kubectl(command, input);
    results.push({ command, code, stdout: steady(stdout), stderr: steady(stderr) });
    // Two runs that failed alike by mistake would be equal too.
    expect.soft(code !== 0, `${command}: ${stderr}`).toBe(fails);
  }
  return results;
}

const failing = (command, input?) => ({ command, input, fails: true });
const configMap = (name, data) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data,
});

/** What a `read` token may do, and what stays within the namespace. */
const READS = [
  'version',
  'api-resources',
  'explain pods.spec.nodeName',
  'get --raw /openapi/v3/version?hash=STALE',
  'get pods,configmaps -o wide',
  'get configmap keep -o yaml',
  'get configmaps --chunk-size=1 --field-selector=metadata.name!=x -o name',
  'describe configmap keep',
  'describe pod web',
  'events',
  'get namespace shop',
  'get --raw /api/v1/namespaces/shop/pods?watch=1&resourceVersion=0&timeoutSeconds=1',
  'logs web --tail=2',
  'logs web --follow',
  'wait --for=jsonpath={.spec.nodeName}=worker pod/web',
  'auth whoami',
  'auth can-i list pods',
  'auth can-i get pods --subresource=log',
  'auth can-i get /version',
  failing('get pod missing'),
  failing('get nonsense'),
];

test('kubectl reads the same directly, with a read token and within a bound', async () => {
  const [expected, ...others] = await Promise.all(
    [direct, reading, bounded].map((kubectl) => transcript(kubectl, READS)),
  );
  for (const other of others) expect(other).toEqual(expected);
});

test('kubectl changes a cluster in the same way directly and through the gateway', async () => {
  const names = ['CORP\\admins', 'system:a b', 'a#b?c', '..;x', '..\\..\\x', 'ü+&=@', 'a\tb'];
  const role = (name) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name },
  });
  const steps = [
    { command: 'apply -f -', input: configMap('map', { a: 'b' }) },
    { command: 'apply --server-side -f -', input: configMap('map', { a: 'b', c: 'ü' }) },
    failing('apply --server-side --field-manager=other -f -', configMap('map', { c: 'd' })),
    failing('create -f -', configMap('map')),
    failing('create -f -', { ...configMap('strict'), unknown: 1 }),
    { command: 'create --validate=warn -f -', input: { ...configMap('warned'), unknown: 1 } },
    { command: 'create -f -', input: configMap('large', { text: 'x'.repeat(1_000_000) }) },
    failing('create -f -', configMap('too-large', { text: 'x'.repeat(1_100_000) })),
    'get configmap large -o jsonpath={.data.text}',
    'label configmap map tier=web',
    'patch configmap map --type=json -p [{"op":"remove","path":"/data/a"}]',
    { command: 'replace -f - -o yaml', input: configMap('map', { e: 'f' }) },
    'delete configmap map --dry-run=server',
    `get configmaps -l ${Array.from({ length: 2000 }, (_, index) => `!label-${index}`)}`,
    'delete configmap map warned large',
    'create deployment web --image=web',
    'scale deployment web --replicas=3',
    'set image deployment/web web=web:2',
    'get deployment web --subresource=scale -o json',
    'rollout pause deployment/web',
    'rollout history deployment/web',
    'autoscale deployment web --max=2 --dry-run=server -o name',
    'delete deployment web',
    failing('create token default --duration=1s'),
    'drain worker --force --dry-run=server',
    'get --raw /livez?verbose',
    'get secret password -o yaml',
    'cordon worker',
    'uncordon worker',
    failing('exec web -- true'),
    { command: 'create -f -', input: { apiVersion: 'v1', kind: 'List', items: names.map(role) } },
    ['get', 'clusterrole', ...names, '-o', 'json'],
    ['delete', 'clusterrole', ...names],
    'auth can-i * *',
    'auth can-i --list',
  ];
  const expected = await transcript(direct, steps);
  // One at a time, since a difference would be lost among megabytes.
  for (const [index, step] of (await transcript(writing, steps)).entries())
    expect(step).toEqual(expected[index]);
  expect(rollcall.output()).not.toContain('MaxListenersExceededWarning');
});

test.each(['true', 'false'])(
  'exec and port-forward carry megabytes both ways (WebSocket: %s)',
  async (webSocket) => {
    const { file, follow } = await kubectlWith((await rollcall.cli(['kubeconfig'])).stdout);
    const env = {
      HOME: dirname(file),
      KUBECONFIG: file,
      KUBECTL_REMOTE_COMMAND_WEBSOCKETS: webSocket,
      KUBECTL_PORT_FORWARD_WEBSOCKETS: webSocket,
    };
    const input = Array.from({ length: 400_000 }, (_, line) => line).join('\n');
    const flags = ['--context=prod', '--namespace=shop'];
    const args = [...flags, 'exec', '-i', 'web', '--', 'cat'];
    const { code, stdout, stderr } = await run(findProgram('kubectl'), args, { env, input });
    expect([code, stderr, stdout === input]).toEqual([0, '', true]);

    const port = await freePort();
    await follow(
      [...flags, 'port-forward', '--address=127.0.0.1', 'web', `${port}:80`],
      'Forwarding',
      env,
    );
    expect((await text(connect(port, '127.0.0.1').end(input))) === input).toBe(true);
  },
);

test('kubectl notices nothing when a balancer has forgotten its connections', async () => {
  for (const command of ['get configmap keep', 'auth can-i get pods']) {
    await writing(command);
    hop.forgetConnections();
    expect(await writing(command)).toMatchObject({ code: 0, stderr: '' });
  }
});

test('--as is refused, and deletes nothing', async () => {
  for (const command of ['delete configmap keep', 'auth can-i delete configmaps']) {
    expect(await writing(`--as joe ${command}`)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('cannot impersonate'),
    });
  }
  expect((await direct('get configmap keep')).code).toBe(0);
});

test('can-i says yes only to what the gateway lets through', async () => {
  const answers = {
    // With a write token, a read token, and a write token within a bound.
    'get secrets': 'yes no yes',
    'delete configmaps': 'yes no yes',
    'get pods --subresource=exec': 'yes no yes',
    'list pods -n default': 'yes yes no',
    'list pods -A': 'yes yes no',
    'list nodes': 'yes yes no',
    'list clusterroles': 'yes yes no',
    'list deployments': 'yes yes yes',
    'get namespaces/shop': 'yes yes yes',
    'delete namespaces/shop': 'yes no no',
    'get *': 'yes no no',
    'get /metrics': 'yes yes no',
    'get /logs/': 'yes no no',
    'impersonate users': 'no no no',
  };
  for (const [question, expected] of Object.entries(answers)) {
    const said = await Promise.all(
      [writing, reading, bounded].map((kubectl) => kubectl(`auth can-i ${question}`)),
    );
    expect.soft(said.map(({ stdout }) => stdout.split(/\s/)[0]).join(' '), question).toBe(expected);
  }
  const accesses = await eventsOf(rollcall, 'type=ClusterAccessed&actor=token:reader');
  expect(accesses.map(({ data }) => data.access)).not.toContain('write');
});

test('can-i --list leaves out what the gateway refuses', async () => {
  const listOf = async (kubectl, flags = '') => {
    const { stdout, stderr } = await kubectl(`auth can-i --list${flags}`);
    expect(stderr).toBe('');
    return steady(stdout);
  };
  const read = await listOf(reading);
  expect(read).toMatch(/^deployments.apps \[\] \[\] \[get list watch\]$/m);
  expect(read).toMatch(/^nodes /m);
  expect(read).not.toMatch(/^\*|^secrets|\/exec|\/proxy|delete|\[\*\]/m);

  const within = await listOf(bounded);
  expect(within).toMatch(/^secrets .*delete/m);
  expect(within).not.toMatch(/^\*|^nodes|^namespaces|^clusterroles|metrics/m);
  expect(await listOf(bounded, ' -n default')).not.toMatch(/^(secrets|pods)/m);

  const path = '/k8s/default/shop/apis/authorization.k8s.io/v1/selfsubjectrulesreviews';
  const body = JSON.stringify({ spec: { namespace: 'shop' } });
  expect((await callRaw(rollcall, path, { method: 'POST', body })).body).toContain('"secrets"');
});

test.each(['secrets;x', '%2573ecrets', 'secrets%3Bx', 'secrets%20', 'secrets.', 'Secrets'])(
  '%s reaches no Secret: the cluster does not know it, and a read token gets none',
  async (spelling) => {
    for (const rest of [spelling, `${spelling}/password`]) {
      const path = `/api/v1/namespaces/shop/${rest}`;
      expect((await callRaw(rollcall, `/k8s/default/prod${path}`)).status).toBe(404);
      const { status, body } = await callRaw(reader, `/k8s/default/prod${path}`);
      expect([403, 404]).toContain(status);
      expect(body).not.toContain(btoa(SECRET));
    }
  },
);
