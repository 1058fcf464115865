import { randomBytes } from 'node:crypto';
import { copyFile, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readSettings, serverRoles } from '#runtime/settings';
import { projectRoot } from '../support/build.ts';
import { temporaryFolder } from '../support/cleanup.ts';
import { simulate } from '../support/fleet.ts';
import { startKubernetes } from '../support/kubernetes.ts';
import { quickRounds, startBackend } from '../support/modes.ts';
import { freePort, run } from '../support/processes.ts';
import { findProgram } from '../support/programs.ts';
import { subscribe } from '../support/receivers.ts';
import { cleanEnv, startRollcall } from '../support/rollcall.ts';
import { expectTheStory } from './steps.ts';

const secrets = {
  POSTGRES_PASSWORD: randomBytes(24).toString('hex'),
  ROLLCALL_ROOT_TOKEN: randomBytes(24).toString('hex'),
  ROLLCALL_SEAL_KEYS: randomBytes(32).toString('base64'),
};

/** `docker compose config`, with these values filled into a copy of .env.example or added to it. */
async function composeConfig(values) {
  const example = await readFile(join(projectRoot, '.env.example'), 'utf8');
  const folder = await temporaryFolder();
  const added = Object.entries(values).filter(([name]) => !example.includes(`\n${name}=`));
  await writeFile(
    join(folder, '.env'),
    example.replace(/^(\w+)=$/gm, (line, name) => line + (values[name] ?? '')) +
      added.map((pair) => pair.join('=')).join('\n'),
  );
  await copyFile(join(projectRoot, 'docker-compose.yml'), join(folder, 'docker-compose.yml'));
  return run(findProgram('docker-compose'), ['config', '--format', 'json'], {
    cwd: folder,
    env: cleanEnv({ POSTGRES_PASSWORD: undefined }),
  });
}

async function composeServices(values) {
  const { code, stdout, stderr } = await composeConfig(values);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return JSON.parse(stdout).services;
}

/** Starts a service as a plain process, with only the addresses changed. */
async function startService({ command, environment, healthcheck }, addresses) {
  expect(command.slice(0, 2)).toEqual(['serve', '--roles']);
  const ports = { ROLLCALL_PORT: `${await freePort()}`, ROLLCALL_TLS_PORT: `${await freePort()}` };
  const env = { ...environment, ...addresses, ...ports, ROLLCALL_HOST: '127.0.0.1' };
  const rollcall = await startRollcall({ roles: command[2], env: { ...env, ...quickRounds } });
  const [, program, ...args] = healthcheck.test;
  const isHealthy = async () => (await run(program, args, { env: cleanEnv(env) })).code === 0;
  return Object.assign(rollcall, { isHealthy });
}

test.each(Object.keys(secrets))('Compose has no default for %s', async (name) => {
  const { code, stderr } = await composeConfig({ ...secrets, [name]: '' });
  expect(code).not.toBe(0);
  expect(stderr).toContain(name);
});

test('every service has a health check, and only the API is published, on loopback', async () => {
  const services = await composeServices(secrets);
  const having = (key) => Object.keys(services).filter((name) => services[name][key]);
  expect(having('healthcheck')).toEqual([
    'api',
    'bridge',
    'notifier',
    'postgres',
    'prober',
    'redis',
  ]);
  expect(having('ports')).toEqual(['api']);
  expect(services.prober.deploy.replicas).toBe(2);
  expect(services.api.ports).toMatchObject([
    { host_ip: '127.0.0.1', target: Number(services.api.environment.ROLLCALL_PORT) },
    { host_ip: '127.0.0.1', target: 7443 },
  ]);
});

test('any other setting in .env reaches every role, and the published ports follow', async () => {
  const more = { ROLLCALL_PROBE_INTERVAL: '9s', ROLLCALL_PORT: '8080', ROLLCALL_TLS_PORT: '8443' };
  const services = await composeServices({ ...secrets, ...more, ROLLCALL_HOST: '127.0.0.1' });
  for (const role of serverRoles) {
    expect(readSettings({}, services[role].environment)).toMatchObject({
      host: '::',
      probeInterval: 9000,
      port: 8080,
      tlsPort: 8443,
      publicUrl: 'https://127.0.0.1:8443',
    });
  }
  expect(services.api.ports).toMatchObject([
    { published: '8080', target: 8080 },
    { published: '8443', target: 8443 },
  ]);
  expect(services.postgres.environment).not.toHaveProperty('ROLLCALL_SEAL_KEYS');
});

test('with no ranges filled in, the API starts and dials no private address', async () => {
  const { env } = await startBackend('PostgreSQL with Redis');
  const api = await startService((await composeServices(secrets)).api, env);
  const kubeconfig = (await simulate()).kubeconfig();
  const { body } = await api.api('POST', '/v1/clusters', { name: 'local', kubeconfig });
  expect(body.code).toBe('address_not_allowed');
});

test("Compose's services, run as plain processes, do the main job", async () => {
  const services = await composeServices({ ...secrets, ROLLCALL_ALLOWED_CIDRS: '127.0.0.0/8' });
  const { env, postgres } = await startBackend('PostgreSQL with Redis');
  const roles = await Promise.all(serverRoles.map((role) => startService(services[role], env)));
  const health = () => Promise.all(roles.map((role) => role.isHealthy()));
  await expect.poll(health).toEqual([true, true, true, true]);

  const hook = await subscribe(roles[0], 'hook');
  await expectTheStory(roles[0], await startKubernetes());
  await expect.poll(hook.alerts).toEqual(['trigger prod', 'resolve prod']);

  await postgres.kill();
  await expect.poll(health).toEqual([false, false, false, false]);
});
