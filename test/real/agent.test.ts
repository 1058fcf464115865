import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { addAgentCluster, podIn, saved, startAgent } from '../support/agent.ts';
import { applyAgent } from '../support/applied-agent.ts';
import { createCa } from '../support/certificates.ts';
import { defer, temporaryFolder } from '../support/cleanup.ts';
import { startDns } from '../support/dns.ts';
import { simulate } from '../support/fleet.ts';
import { callRaw, holdOpen, openRaw } from '../support/gateway.ts';
import { kubectlWith, startKubernetes } from '../support/kubernetes.ts';
import { quickChecks, quickRounds } from '../support/modes.ts';
import { startNginx } from '../support/nginx.ts';
import { findProgram } from '../support/programs.ts';
import { startProxy } from '../support/proxy.ts';
import { builtCommand, runCli, startRollcall } from '../support/rollcall.ts';

/** A Rollcall in a network namespace that has no route to anything, behind nginx. */
async function startWalledIn() {
  const TEST_SOCKET = join(await temporaryFolder('socket'), 'http');
  const nginx = await startNginx([`unix:${TEST_SOCKET}`]);
  const [node, main] = builtCommand;
  const bridge = join(import.meta.dirname, '../support/unix-bridge.js');
  const inside = ['sh', '-c', '"$0" link set lo up && exec "$@"', findProgram('ip')];
  const { token } = await startRollcall({
    command: [
      findProgram('unshare'),
      '--map-root-user',
      '--net',
      ...inside,
      node,
      '--import',
      bridge,
      main,
    ],
    env: {
      ...quickRounds,
      ...quickChecks,
      TEST_SOCKET,
      ROLLCALL_PUBLIC_URL: nginx.url,
      ROLLCALL_TLS_CA: nginx.caFile,
    },
  });
  const env = { ROLLCALL_URL: nginx.url, ROLLCALL_TOKEN: token, NODE_EXTRA_CA_CERTS: nginx.caFile };
  return (line: string) => runCli(line.split(' '), { env });
}

test(
  'two steps add a cluster that Rollcall cannot dial, with the least rights, in a restricted namespace',
  { timeout: 300_000 },
  async () => {
    const [kubernetes, rollcall] = await Promise.all([startKubernetes(), startWalledIn()]);
    const dialled = await rollcall(`cluster add direct --kubeconfig ${kubernetes.kubeconfigFile}`);
    expect(dialled.stderr).toContain('ConnectionRefused');

    const { stdout: manifest } = await rollcall(
      'cluster add edge --agent --image example.test/rollcall:1',
    );
    await applyAgent(kubernetes, manifest);
    const shown = async () => (await rollcall('cluster get edge')).stdout;
    await expect.poll(shown).toMatch(/Version: +v1\.34.*^Ready +True.*^WebhooksAvailable +True/ms);
    expect(await shown()).not.toContain('Forbidden');

    // Pod Security judges pods, and no controller runs here to make them.
    const { spec } = parseAllDocuments(manifest)
      .map((one) => one.toJS())
      .find(({ kind }) => kind === 'Deployment');
    const createPod = (pod) =>
      kubernetes.api('POST', '/api/v1/namespaces/rollcall-agent/pods?dryRun=All', {
        metadata: { name: 'agent' },
        spec: pod,
      });
    await createPod(spec.template.spec);
    await expect(createPod({ ...spec.template.spec, securityContext: {} })).rejects.toThrow(
      'violates PodSecurity',
    );

    const account = '--as=system:serviceaccount:rollcall-agent:rollcall-agent-edge';
    const can = (question) =>
      kubernetes.kubectl(['auth', 'can-i', account, ...question.split(' ')]).then(
        () => true,
        () => false,
      );
    expect(await can('get leases/kube-scheduler -n kube-system')).toBe(true);
    for (const question of [
      'get leases/kube-scheduler -n default',
      'list pods -A',
      'get secrets -n rollcall-agent',
      'impersonate users',
      'create serviceaccounts --subresource=token -n rollcall-agent',
    ])
      expect(await can(question), question).toBe(false);
    const { kubectl } = await kubectlWith((await rollcall('kubeconfig')).stdout);
    const edge = (...args) => kubectl(['--context=edge', ...args]);
    await expect(edge('get', 'configmaps')).rejects.toThrow('Forbidden');

    // A check that lacks a right names the commands that grant it.
    await kubernetes.kubectl(['delete', '-n', 'kube-system', 'rolebinding', 'rollcall-agent-edge']);
    await expect
      .poll(shown)
      .toMatch(/Forbidden.*rollcall cluster add edge --agent --image IMAGE \| kubectl apply/);
    const more = await rollcall(
      'cluster add edge --agent --image other --cluster-role cluster-admin',
    );
    await kubernetes.kubectl(['apply', '-f', '-'], { input: more.stdout });
    await edge('create', 'configmap', 'through-the-agent');
    await rollcall('cluster refresh edge');
    expect(await shown()).not.toContain('Forbidden');

    await kubernetes.kubectl(['delete', 'clusterrolebinding', 'rollcall-agent-edge:cluster-admin']);
    const impersonating = await rollcall('cluster add edge --agent --image other --impersonate');
    await kubernetes.kubectl(['apply', '-f', '-'], { input: impersonating.stdout });
    expect(await edge('auth', 'whoami')).toMatch(/Username +rollcall:\S*root/);

    await kubernetes.kill();
    await expect
      .poll(shown)
      .toMatch(/Agent: .*, connected since.*^Ready +False +ConnectionRefused/ms);
    await kubernetes.start();
    await expect.poll(shown).toMatch(/^Ready +True/m);
  },
);

test(
  'through a proxy and an nginx that cuts idle connections, an agent stays, and comes back by itself',
  { timeout: 300_000 },
  async () => {
    const rollcall = await startRollcall({ roles: 'api' });
    const nginx = await startNginx([new URL(rollcall.url).host]);
    const proxy = await startProxy({ login: { user: 'edge', password: 'p@ss word' } });
    defer(proxy.stop);
    const cluster = await simulate();
    const token = await addAgentCluster(rollcall, 'edge');
    const url = `https://rollcall.test:${nginx.port}`;
    const env = {
      ...(await podIn(cluster)),
      HTTPS_PROXY: proxy.url,
      NO_PROXY: '',
      no_proxy: '',
      ROLLCALL_CA_FILE: nginx.caFile,
    };

    const dns = await startDns();
    for (const [path, change, until] of [
      ['', { HTTPS_PROXY: `http://127.0.0.1:${proxy.port}` }, 'it answered 407'],
      ['/stripped', {}, 'pass on the headers Upgrade'],
      ['/moved', {}, 'redirects are not followed'],
      [
        '',
        { ...dns.env, HTTPS_PROXY: 'http://127.0.0.1:9', NO_PROXY: 'other, .test' },
        '"connected"',
      ],
    ])
      await (await startAgent(url + path, token, { env: { ...env, ...change }, until })).kill();

    // The CA changes while the agent runs.
    const ROLLCALL_CA_FILE = await saved('ca.crt', (await createCa()).cert);
    const agent = await startAgent(url, token, {
      env: { ...env, ROLLCALL_CA_FILE },
      until: 'name it in ROLLCALL_CA_FILE',
    });
    await writeFile(ROLLCALL_CA_FILE, await readFile(nginx.caFile));
    await expect.poll(agent.output).toContain('"connected"');
    expect(new Set(proxy.targets)).toEqual(new Set([`rollcall.test:${nginx.port}`]));

    // No prober runs, so for longer than nginx's limit the tunnel carries only heartbeats.
    let watched;
    cluster.setFault((request, response) => holdOpen(request, (watched = response)));
    const watch = await openRaw(rollcall, '/k8s/default/edge/api/v1/pods?watch=1');
    await sleep(70_000);
    watched.end('still here');
    expect(await text(watch.response)).toContain('still here');
    expect(agent.output()).not.toContain('disconnected');

    cluster.setFault();
    await nginx.kill();
    await expect.poll(agent.output).toMatch(/disconnected.*cannot connect/s);
    await nginx.start();
    await expect
      .poll(async () => (await callRaw(rollcall, '/k8s/default/edge/version')).status)
      .toBe(200);
    for (const secret of [token, 'p@ss', 'p%40ss']) expect(agent.output()).not.toContain(secret);
  },
);
