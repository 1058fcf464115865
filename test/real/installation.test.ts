import { existsSync } from 'node:fs';
import { cp, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, expect, test, vi } from 'vitest';
import { linkIn } from '../support/browser.ts';
import { projectRoot } from '../support/build.ts';
import { temporaryFolder } from '../support/cleanup.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { quickRounds } from '../support/modes.ts';
import { freePort, startDaemon, succeed } from '../support/processes.ts';
import { findProgram } from '../support/programs.ts';
import { cleanEnv, clientOf, listeningUrl, startRollcall } from '../support/rollcall.ts';
import { expectTheStory } from './steps.ts';

vi.setConfig({ testTimeout: 600_000 });

const npmEnv = cleanEnv({ npm_config_prefer_offline: 'true' });
const npm = (cwd, ...args) => succeed('npm', args, { cwd, env: npmEnv });
const git = (cwd, ...args) => succeed('git', args, { cwd });

let kubernetes, repository;

beforeAll(async () => {
  kubernetes = await startKubernetes();

  // A repository of the working tree, so that changes are tested before they are committed.
  repository = await temporaryFolder('repository');
  const files = await git(
    projectRoot,
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  );
  for (const file of files.split('\0').filter(Boolean)) {
    const source = join(projectRoot, file);
    if (existsSync(source)) await cp(source, join(repository, file));
  }
  await git(repository, 'init');
  await git(repository, 'add', '.');
  const settings = ['user.name=test', 'user.email=test@localhost', 'commit.gpgsign=false'];
  await git(
    repository,
    ...settings.flatMap((setting) => ['-c', setting]),
    'commit',
    '-m',
    'Snapshot',
  );
});

async function expectTheStoryOnceInstalled(source) {
  const folder = await temporaryFolder('installed');
  await writeFile(join(folder, 'package.json'), '{}');
  await npm(folder, 'install', source);
  const command = [join(folder, 'node_modules/.bin/rollcall')];
  const rollcall = await startRollcall({ command, env: quickRounds });
  await expectTheStory(rollcall, kubernetes);
  return { folder, rollcall };
}

async function expectExamplesToRun({ folder, rollcall }) {
  const pages = ['client', 'syncer'].map((page) =>
    readFile(join(projectRoot, `docs/${page}.md`), 'utf8'),
  );
  const examples = [...(await Promise.all(pages)).join('').matchAll(/^```ts\n(.*?)^```/gms)];
  const files = examples.map((_, index) => `example-${index}.mts`);
  await Promise.all(examples.map(([, code], index) => writeFile(join(folder, files[index]), code)));
  const options = ['--strict', '--skipLibCheck', '--module', 'nodenext', '--target', 'es2023'];
  await succeed(join(projectRoot, 'node_modules/.bin/tsc'), [...options, ...files], {
    cwd: folder,
  });

  const env = cleanEnv({ ROLLCALL_URL: rollcall.url, ROLLCALL_TOKEN: rollcall.token });
  expect(files.length).toBeGreaterThan(4);
  for (const file of files) {
    expect(await succeed('node', [file.replace('.mts', '.mjs')], { cwd: folder, env })).not.toBe(
      '',
    );
  }
}

test('on a fresh clone, npm start alone serves, and the commands that it prints and that the manual starts with work', async () => {
  const clone = await temporaryFolder('clone');
  await git(clone, 'clone', repository, '.');
  const dataDir = join(await temporaryFolder(), 'not-there-yet');
  const settings = { ROLLCALL_DATA_DIR: dataDir, ROLLCALL_PORT: String(await freePort()) };
  const server = await startDaemon('npm', ['start'], {
    cwd: clone,
    env: { ...npmEnv, ...settings, ...quickRounds },
    ready: listeningUrl,
    // SIGKILL would leave npm's shell, and so the server, behind.
    killSignal: 'SIGTERM',
  });
  const advice = () => server.output('stderr').match(/"msg":"(.* cluster add)"/)?.[1];
  await expect.poll(advice).toBeDefined();
  expect(server.output(), 'the install must not build as well').not.toMatch(
    /> rollcall@\S+ (prepare|build)/,
  );
  const env = { ...npmEnv, KUBECONFIG: kubernetes.kubeconfigFile };
  await succeed('sh', ['-c', advice()], { cwd: clone, env });

  const token = (await readFile(join(dataDir, 'root-token'), 'utf8')).trim();
  const command = [process.execPath, join(clone, 'dist/apps/cli/main.js')];
  const rollcall = clientOf(listeningUrl(server.output()), token, command);
  const { clusters } = (await rollcall.api('GET', '/v1/clusters')).body;
  expect(clusters).toMatchObject([{ endpoint: kubernetes.server }]);

  await rollcall.api('DELETE', `/v1/clusters/${clusters[0].name}`);
  const page = await readFile(join(clone, 'docs/getting-started.md'), 'utf8');
  const blocks = [...page.matchAll(/^```sh\n(.*?)\n```/gms)].map(([, commands]) => commands);
  expect(blocks.splice(0, 2)).toEqual(['npm run demo', 'npm start']);
  const PATH = `${dirname(findProgram('kubectl'))}:${process.env.PATH}`;
  const printed = await succeed('bash', ['-euo', 'pipefail', '-c', blocks.join('\n')], {
    cwd: clone,
    env: { ...env, ...settings, PATH, HOME: await temporaryFolder('home') },
  });
  expect(printed).toMatch(/Registered first.*kube-system.*is intact/s);
  const demo = await startDaemon('npm', ['run', 'demo'], {
    cwd: clone,
    env: npmEnv,
    ready: linkIn,
    killSignal: 'SIGTERM',
  });
  expect(await (await fetch(linkIn(demo.output()))).text()).toContain('<title>Rollcall');
  await demo.stop();

  await expectTheStory(rollcall, kubernetes);
  expect(await git(clone, 'status', '--porcelain')).toBe('');
  await server.stop();
  expect(server.output()).toContain('"msg":"stopping"');
});

test('installed from a tarball, rollcall serve does the main job and the examples run', async () => {
  const folder = await temporaryFolder('tarball');
  const packed = await npm(projectRoot, 'pack', '--silent', '--pack-destination', folder);
  await expectExamplesToRun(await expectTheStoryOnceInstalled(join(folder, packed.trim())));
});

test('installed from a git URL, rollcall serve does the main job', async () => {
  await expectTheStoryOnceInstalled(`git+${pathToFileURL(repository)}`);
});
