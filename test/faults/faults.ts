// Each fault strikes, holds for a while, and is undone. Only a killed process is started again.
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { succeed } from '../support/processes.ts';
import { findProgram } from '../support/programs.ts';
import { startRedis } from '../support/redis.ts';
import { ask, noneIsTrue, promised, untilAllProbed } from './observe.ts';
import { pathFaults } from './path-faults.ts';
import { proberFaults } from './prober-faults.ts';
import { PROBE_TIMEOUT_MS, STALE_AFTER_MS } from './system.ts';

const hold = ({ dice }, most = 3000) => sleep(dice.between(1000, most));
/** One replica, or both. */
const victims = ({ dice, roles }, role: string) =>
  dice.shuffle(roles[role]).slice(0, dice.between(1, 2));

const roleFaults = (role: string) => ({
  async [`kill -9 of the ${role}`](system) {
    const chosen = victims(system, role);
    await Promise.all(chosen.map((replica) => replica.kill()));
    await hold(system);
    await Promise.all(chosen.map((replica) => replica.restart()));
  },
  async [`SIGSTOP of the ${role}`](system) {
    const chosen = victims(system, role);
    for (const replica of chosen) replica.signal('SIGSTOP');
    await hold(system, 9000);
    for (const replica of chosen) replica.signal('SIGCONT');
  },
});

function askWithoutPostgres(system) {
  const { api } = system.dice.pick(system.roles.api);
  const prober = system.dice.pick(system.roles.prober);
  return Promise.all([
    ask(system, 'A read without PostgreSQL', 503, 4000, () => api('GET', '/v1/clusters')),
    ask(system, "The API's /readyz without PostgreSQL", 503, 4000, () => api('GET', '/readyz')),
    ask(system, "A prober's /readyz without PostgreSQL", 503, 4000, () =>
      prober.api('GET', '/readyz'),
    ),
  ]);
}

async function askWithoutRedis(system) {
  const { api } = system.dice.pick(system.roles.api);
  await hold(system, 7000);
  await ask(system, 'A read without Redis', 200, 4000, () => api('GET', '/v1/clusters'));
  await ask(system, 'A write without Redis', 200, 4000, () =>
    api('PATCH', '/v1/clusters/steady-0', { provider: `at-${Date.now()}` }),
  );
}

/** Requests that come in the first seconds of a silence wait for their deadline. */
const SILENCE_NOTICED_MS = 4000;

const stopPostgres = (signal: string) => async (system) => {
  system.postgres.signal(signal);
  await system.postgres.stop();
  await sleep(system.pooler ? SILENCE_NOTICED_MS : 500);
  await askWithoutPostgres(system);
  await system.postgres.start();
};

export const faults = {
  ...roleFaults('api'),
  ...roleFaults('prober'),
  ...roleFaults('notifier'),
  ...roleFaults('bridge'),
  ...pathFaults,
  ...proberFaults,

  async 'a rolling restart'({ roles }) {
    for (const index of [0, 1])
      await Promise.all(Object.values(roles).map((replicas) => replicas[index].restart()));
  },

  async 'kill -9 of every agent of a healthy cluster'(system) {
    const agents = system.orgs.flatMap((org) => org.agents);
    await Promise.all(agents.map((agent) => agent.kill()));
    await hold(system, 5000);
    await Promise.all(agents.map((agent) => agent.start()));
  },

  /** Each in turn, for longer than three rounds take to time out. */
  async 'SIGSTOP of one of two agents'({ orgs: [{ agents }] }) {
    for (const agent of agents) {
      agent.signal('SIGSTOP');
      await sleep(4 * PROBE_TIMEOUT_MS);
      agent.signal('SIGCONT');
    }
  },

  'PostgreSQL restarted': stopPostgres('SIGINT'),
  'PostgreSQL crashed': stopPostgres('SIGQUIT'),

  async 'PostgreSQL frozen'(system) {
    const { pid } = system.postgres;
    process.kill(pid, 'SIGSTOP');
    const children = (await readFile(`/proc/${pid}/task/${pid}/children`, 'utf8'))
      .trim()
      .split(' ')
      .map(Number);
    for (const child of children) process.kill(child, 'SIGSTOP');
    await sleep(SILENCE_NOTICED_MS);
    await askWithoutPostgres(system);
    await hold(system, 6000);
    for (const frozen of [...children, pid]) process.kill(frozen, 'SIGCONT');
  },

  async "PostgreSQL's connections cut"(system) {
    for (let cuts = 0; cuts < 8; cuts += 1) {
      await system.postgres.admin(
        "select pg_terminate_backend(pid) from pg_stat_activity where usename = 'rollcall'",
      );
      await sleep(system.dice.between(50, 600));
    }
  },

  async 'PostgreSQL read-only'(system) {
    const { postgres, roles, dice } = system;
    const setReadOnly = async (value: string) => {
      await postgres.admin(`alter system set default_transaction_read_only = ${value}`);
      await postgres.admin('select pg_reload_conf()');
    };
    await setReadOnly('on');
    await sleep(STALE_AFTER_MS);
    await promised(system, 'No cluster is True while PostgreSQL is read-only', 5000, () =>
      noneIsTrue(system),
    );
    await ask(system, "A prober's /readyz while PostgreSQL is read-only", 503, 4000, () =>
      dice.pick(roles.prober).api('GET', '/readyz'),
    );
    await setReadOnly('off');
  },

  /** The old primary keeps its connections, and stays a replica to the end of the run. */
  async 'Redis demoted'(system) {
    const promoted = await startRedis();
    await system.redis.command('REPLICAOF', '127.0.0.1', String(promoted.port));
    await askWithoutRedis(system);
    system.redisAddress.target = promoted.port;
    system.redis = promoted;
    await untilAllProbed(system, 'after a failover of Redis');
  },

  async 'Redis restarted empty'(system) {
    await system.redis.kill();
    await askWithoutRedis(system);
    await system.redis.start();
  },

  async 'Redis frozen'(system) {
    system.redis.signal('SIGSTOP');
    await askWithoutRedis(system);
    system.redis.signal('SIGCONT');
  },

  'Redis flushed': ({ redis }) => redis.command('FLUSHALL'),

  /** The writers' registrations and rotations keep asking it for new connections. */
  async 'a prober short of file descriptors'(system) {
    const prlimit = (pid, ...args) =>
      succeed(findProgram('prlimit'), ['--pid', String(pid), ...args]);
    for (const { pid } of victims(system, 'prober')) {
      const usual = (await prlimit(pid, '--nofile', '--output=SOFT', '--noheadings')).trim();
      await prlimit(pid, '--nofile=16:');
      await hold(system, 8000);
      await prlimit(pid, `--nofile=${usual}:`);
    }
  },

  /** It stays wrong to the end of the run. */
  async 'a prober whose clock is 10 minutes off'({ dice, roles }) {
    const prober = dice.pick(roles.prober);
    const LD_PRELOAD = (
      await succeed(findProgram('faketime'), ['-m', '-f', '+0', 'printenv', 'LD_PRELOAD'])
    ).trim();
    await prober.restart({
      LD_PRELOAD,
      FAKETIME: dice.pick(['+10m', '-10m']),
      FAKETIME_DONT_FAKE_MONOTONIC: '1',
    });
    const { time } = JSON.parse(prober.output().trim().split('\n').at(-1));
    if (Math.abs(Date.parse(time) - Date.now()) < 500_000)
      throw new Error('faketime had no effect.');
  },
};
