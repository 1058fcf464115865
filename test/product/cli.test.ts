import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { projectRoot } from '../support/build.ts';
import { defer, temporaryFolder } from '../support/cleanup.ts';
import { freePort, run, startDaemon } from '../support/processes.ts';
import { cleanEnv, clientOf, runCli, startRollcall } from '../support/rollcall.ts';
import { startSimulatedCluster } from '../support/simulated-cluster.ts';

const main = join(projectRoot, 'dist/apps/cli/main.js');
let rollcall;
beforeAll(async () => {
  rollcall = await startRollcall();
});

let orgs = 0;
/** An org of its own, with the cluster `prod` in it. */
async function orgWithCluster(fields = {}) {
  const org = { name: `org-${++orgs}`, allowedCidrs: ['127.0.0.0/8'] };
  const client = clientOf(rollcall.url, (await rollcall.api('POST', '/v1/orgs', org)).body.token);
  const cluster = await startSimulatedCluster({ nodes: [{ nvidiaGpu: 4 }, {}] });
  defer(cluster.stop);
  const body = { name: 'prod', kubeconfig: cluster.kubeconfig(), ...fields };
  const registered = (await client.api('POST', '/v1/clusters', body)).body;
  return { ...client, cluster, registered };
}

const words = (line) => line.split(' ');

async function standIn(answer) {
  const server = createServer(answer);
  defer(() => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

describe('finding the server', () => {
  test('the data folder alone is enough', async () => {
    const { stdout } = await runCli(['whoami'], { env: { ROLLCALL_DATA_DIR: rollcall.dataDir } });
    expect(stdout).toBe(
      'ORG       ACTOR   ROLE    GATEWAY   SELECTOR\ndefault   root    admin   write     <none>\n',
    );
  });

  test('the local root token is never sent to another server', async () => {
    const requests = [];
    const ROLLCALL_URL = await standIn((request, response) =>
      response.end(String(requests.push(request))),
    );
    const env = { ROLLCALL_DATA_DIR: rollcall.dataDir, ROLLCALL_URL };
    expect(await runCli(['whoami'], { env })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('Set ROLLCALL_TOKEN'),
    });
    expect(requests).toEqual([]);
  });

  test('a token file may be saved as PowerShell saves it', async () => {
    const file = join(await temporaryFolder(), 'token');
    await writeFile(file, `\uFEFF${rollcall.token}\r\n`, 'utf16le');
    const env = { ROLLCALL_URL: rollcall.url, ROLLCALL_TOKEN_FILE: file };
    expect((await runCli(['whoami'], { env })).code).toBe(0);
  });

  test.each(['cluster list', 'watch --after 0'])(
    '%s says in one line that no server answers',
    async (line) => {
      const away = clientOf(`http://127.0.0.1:${await freePort()}`, 'token');
      expect(await away.cli(words(line))).toEqual({
        code: 1,
        stdout: '',
        stderr: expect.stringMatching(/^No answer from Rollcall at .*ECONNREFUSED.*\n$/),
      });
    },
  );

  test('--version and --help need no server', async () => {
    const { version } = JSON.parse(await readFile(join(projectRoot, 'package.json'), 'utf8'));
    expect((await runCli(['--version'])).stdout).toBe(`${version}\n`);
    expect((await runCli(words('cluster add --help'))).stdout).toContain('Examples:');
  });
});

describe('clusters', () => {
  test('list is an aligned table, and get shows the conditions', async () => {
    const { cli } = await orgWithCluster({ labels: { env: 'prod' } });
    expect((await cli(words('cluster list -l env=prod'))).stdout.split('\n')).toEqual([
      'NAME   READY   REASON    VERSION   NODES   GPUS   WARNINGS   AGE   HEALTH',
      expect.stringMatching(
        /^prod {3}True {4}Healthy {3}v1.34.3 {3}2 {7}4 {6}<none> {5}\d+s +healthy$/,
      ),
      '',
    ]);
    expect(await cli(words('cluster list -l env=dev'))).toMatchObject({ code: 0, stdout: '' });
    expect((await cli(words('cluster get prod'))).stdout).toMatch(/env=prod[^]*Ready +True/);
  });

  test('status fails once the cluster is away', async () => {
    const { cli, cluster } = await orgWithCluster();
    expect((await cli(words('cluster status prod'))).code).toBe(0);
    await cluster.stop();
    const { code, stdout } = await cli(words('cluster status prod -o json'));
    expect([code, JSON.parse(stdout).reason]).toEqual([1, 'ConnectionRefused']);
  });

  test('update changes what is named, and nothing else', async () => {
    const { cli, registered } = await orgWithCluster({
      labels: { old: 'x', kept: 'y' },
      provider: 'eks',
      default: true,
    });
    const line = 'cluster update prod -l old-,new=z --reset provider --failure-threshold 5 -o json';
    const updated = JSON.parse((await cli(words(line))).stdout);
    expect(updated.labels).toEqual({ kept: 'y', new: 'z' });
    expect(updated).toMatchObject({
      provider: 'byo',
      default: true,
      probe: { failureThreshold: 5 },
    });

    const stale = await cli(
      words(`cluster update prod -l a=b --if-revision ${registered.revision}`),
    );
    expect(stale).toMatchObject({ code: 1, stderr: expect.stringContaining('revision') });
    expect((await cli(words('cluster update prod'))).code).toBe(1);
  });

  test('a removed cluster keeps its history and its past', async () => {
    const { cli, registered } = await orgWithCluster();
    expect((await cli(words('cluster remove prod'))).code).toBe(0);
    expect((await cli(words('cluster remove prod'))).code).toBe(1);
    expect((await cli(words('cluster remove prod --ignore-not-found'))).code).toBe(0);
    expect((await cli(words('cluster history prod'))).stdout).toMatch(
      /ClusterRegistered[^]*Ready=True[^]*ClusterDeregistered/,
    );
    const past = await cli(words(`cluster list --as-of ${registered.revision}`));
    expect(past.stdout).toMatch(/^prod .* 0s +unknown$/m);
    expect((await cli(words('cluster history never'))).code).toBe(1);
  });

  test('text from users and servers cannot drive the terminal', async () => {
    const hostile = 'a\x1b[2J\x9b31m\u202e\r\x07z';
    const { cli } = await orgWithCluster({ provider: hostile, annotations: { note: hostile } });
    const lines = ['cluster list -o wide', 'cluster get prod', 'events -o json', `--${hostile}`];
    lines.push(`cluster add --kubeconfig ${hostile}`, 'cluster get prod -o json');
    const results = await Promise.all(lines.map((line) => cli(words(line))));
    for (const { stdout, stderr } of results) {
      expect(stdout + stderr).toContain('a\\u001b[2J\\u009b31m\\u202e');
      expect(stdout + stderr).toMatch(/^[ -~\n]*$/);
    }
    expect(JSON.parse(results.at(-1).stdout).provider).toBe(hostile);
  });
});

describe('the log', () => {
  test('events shows the newest, or those after a start, oldest first', async () => {
    const { cli, api } = await orgWithCluster();
    const last = (await api('GET', '/v1/audit/head')).body.position;
    const positions = async (line) =>
      JSON.parse((await cli(words(`${line} -o json`))).stdout).events.map(
        (event) => event.position,
      );
    expect(await positions('events --limit 2')).toEqual([last - 1, last]);
    expect(await positions('events --limit 2 --after 0')).toEqual([1, 2]);
    expect(await positions('events --since 1h --type OrgCreated')).toEqual([1]);
  });

  test('watch misses and repeats nothing across a restart of the server', async () => {
    const env = cleanEnv({ ROLLCALL_URL: rollcall.url, ROLLCALL_TOKEN: rollcall.token });
    const watch = await startDaemon(process.execPath, [main, ...words('watch -o json')], {
      env,
      ready: (output) => output.includes('Watching'),
    });
    const names = () => watch.output('stdout').match(/(?<="name":")\w+/g);
    await rollcall.api('POST', '/v1/tokens', { name: 'before', role: 'viewer' });
    await rollcall.restart();
    await rollcall.api('POST', '/v1/tokens', { name: 'after', role: 'viewer' });
    await expect.poll(names).toEqual(['before', 'after']);
  });

  test.each(['events', 'watch --after 0', 'audit export'])(
    '%s is quiet when its reader leaves',
    async (line) => {
      const env = cleanEnv({ ROLLCALL_URL: rollcall.url, ROLLCALL_TOKEN: rollcall.token });
      const script = `"$0" "$1" ${line} | true`;
      const result = await run('bash', ['-o', 'pipefail', '-c', script, process.execPath, main], {
        env,
      });
      expect(result).toMatchObject({ code: 0, stderr: expect.not.stringContaining('EPIPE') });
    },
  );
});

describe('audit', () => {
  async function exported() {
    const { cli } = await orgWithCluster({ annotations: { city: 'Zürich 東京\u2028' } });
    const cwd = await temporaryFolder();
    const head = (await cli(words('audit head'))).stdout;
    await cli(words('audit export --file log.jsonl'), { cwd });
    const log = await readFile(join(cwd, 'log.jsonl'), 'utf8');
    const save = (name, text, encoding?) => writeFile(join(cwd, name), text, encoding);
    await save('head.json', head);
    const verify = () => runCli(words('audit verify log.jsonl --head head.json'), { cwd });
    return { head, log, save, verify };
  }

  test('an export verifies with no server, also as PowerShell saves it', async () => {
    const { head, log, save, verify } = await exported();
    const clean = await verify();
    expect(clean).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(JSON.parse(head).hash),
    });
    await save('log.jsonl', `\uFEFF${log.replaceAll('\n', '\r\n')}`, 'utf16le');
    await save('head.json', `\uFEFF${head.replaceAll('\n', '\r\n')}`, 'utf16le');
    expect(await verify()).toEqual(clean);
  });

  test('an edited, shortened or empty export fails', async () => {
    const { log, save, verify } = await exported();
    await save('log.jsonl', log.replace('Zürich', 'Zurich'));
    expect(await verify()).toMatchObject({ code: 1, stderr: expect.stringMatching(/position 3:/) });
    await save('log.jsonl', log.split('\n').slice(0, 2).join('\n'));
    expect((await verify()).stderr).toMatch(/position 3: .*cut short/);
    expect((await runCli(words('audit verify -'), { input: '' })).code).toBe(1);
  });

  test.each(['end', 'destroy'])('a download cut off by %s() replaces no file', async (ending) => {
    const url = await standIn((request, response) => {
      if (request.url.startsWith('/v1/events')) {
        return response
          .setHeader('content-type', 'application/json')
          .end('{"events":[{"position":3}]}');
      }
      response.setHeader('content-type', 'application/x-ndjson');
      response.write('{}\n{}\n', () => response[ending]());
    });
    const file = join(await temporaryFolder(), 'log.jsonl');
    await writeFile(file, 'earlier');
    const result = await clientOf(url, 'token').cli(['audit', 'export', '--file', file]);
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('cut off') });
    expect(await readFile(file, 'utf8')).toBe('earlier');
  });
});

test('orgs and tokens are made, used and revoked, with only the secret on standard output', async () => {
  const as = ({ stdout }) => clientOf(rollcall.url, stdout.trim());
  const first = as(await rollcall.cli(words('org create shop --allowed-cidrs 127.0.0.0/8')));
  const ci = as(await first.cli(words('token create ci --role editor --expires 30d')));
  expect((await ci.cli(['whoami'])).stdout).toMatch(/shop +token:ci +editor/);
  expect((await first.cli(words('token list'))).stdout).toMatch(/ci +editor +none +<none> +in 29d/);
  await first.cli(words('token revoke ci'));
  expect((await ci.cli(['whoami'])).code).toBe(1);

  await rollcall.cli([...words('org update shop --allowed-cidrs'), '']);
  expect((await rollcall.cli(words('org list'))).stdout).toMatch(/shop +<none>/);
  const second = as(await rollcall.cli(words('org replace-token shop')));
  expect([(await first.cli(['whoami'])).code, (await second.cli(['whoami'])).code]).toEqual([1, 0]);
});
