// Whole probers on a modelled network, in simulated time. Only sockets and the database are replaced.
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { countRound } from '../../packages/registry/health/readiness.ts';
import { diceOf } from '../../test/faults/dice.ts';
import { ClusterProber } from './cluster-prober.ts';
import { DialLimiter } from './dial-limiter.ts';
import { Reconnections } from './reconnections.ts';

/**
 * `dial` gives a handshake's duration and error code. Sockets older than `cutAt` are `cut`, and so
 * is each socket of a cluster for which `resets` holds.
 */
const network = vi.hoisted(() => ({ dial: undefined, resets: undefined, cutAt: 0, cut: 'reset' }));
const failure = (code) => Object.assign(new Error(code), { code });

vi.mock('#registry/connect', async (original) => ({
  ...(await original()),
  openCredential: async (_, { id }) => ({
    generation: 1,
    value: { connection: { server: `https://c${id}.test`, token: 'token' } },
  }),
}));
vi.mock('../../packages/outbound/connector.ts', () => ({
  openSocket: (_policy, _route, { hostname }, { signal }) =>
    new Promise((resolve, reject) => {
      signal.addEventListener('abort', () => reject(signal.reason));
      const [ms, code] = network.dial(Number.parseInt(hostname.slice(1)));
      if (ms < Infinity) setTimeout(() => (code ? reject(failure(code)) : resolve(Date.now())), ms);
    }),
}));
vi.mock('../../packages/kube/http-session.ts', () => ({
  HttpSession: class {
    warm = true;
    constructor(opened, { server }) {
      this.opened = opened;
      this.id = Number(server.match(/\d+/));
    }
    send({ path }) {
      const body = path === '/readyz' ? 'ok' : '{"gitVersion":"v1"}';
      return new Promise((resolve, reject) => {
        this.destroy = reject;
        if (network.resets(this.id)) reject(failure('ECONNRESET'));
        else if (this.opened >= network.cutAt) resolve({ status: 200, body });
        else if (network.cut === 'reset') reject(failure('ECONNRESET'));
      });
    }
  },
}));

beforeEach(() => {
  vi.useFakeTimers();
  const dice = diceOf('jitter');
  vi.spyOn(Math, 'random').mockImplementation(() => dice.between(0, 999) / 1000);
  Object.assign(network, { dial: () => [20], resets: () => false, cutAt: 0 });
});
afterEach(() => {
  vi.clearAllTimers();
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const pass = (seconds) => vi.advanceTimersByTimeAsync(seconds * 1000);

/** Every connection is lost, and new ones meet `dial`. */
const change = (dial, cut = 'reset') => Object.assign(network, { dial, cut, cutAt: Date.now() });

function narrowHop(perSecond, excess) {
  let free = 0;
  return () => {
    if (excess === 'reset' && free > Date.now()) return [10, 'ECONNRESET'];
    free = Math.max(free, Date.now()) + 1000 / perSecond;
    return [excess === 'reset' ? 20 : free - Date.now()];
  };
}

/** A prober at the default settings, with clusters of its own. */
function startProber(size, failureThreshold = 3, intervalMs = 5000) {
  const policy = {};
  const timing = { intervalMs, timeoutMs: 5000, leastGapMs: 500, failureThreshold };
  const states = Array(size).fill({ reason: 'Healthy', streak_key: '', streak: 0 });
  const lastHealthy = Array(size).fill(0);
  const changes = [];
  const database = { away: false };

  function add(round) {
    if (database.away) return;
    const { target, reason } = round;
    const { id } = target;
    if (reason === 'Healthy') lastHealthy[id] = Date.now();
    const before = states[id].reason;
    states[id] = countRound(states[id], round, failureThreshold);
    if (states[id].reason === before) return;
    changes.push(reason);
    setTimeout(() => probers[id].update({ ...target, reason }, policy), 250);
  }
  const parts = {
    registry: {
      clock: { now: () => Date.now() },
      settings: { staleAfter: 30_000 },
      reportError: (_, error) => changes.push(error),
    },
    limiter: new DialLimiter(),
    reconnections: new Reconnections(),
    results: { add, discard() {} },
  };
  const target = { generation: 1, reason: 'Healthy', version: 'v1', ...timing };
  const probers = states.map((_, id) => new ClusterProber(parts, { ...target, id }, policy));
  const startRounds = () => probers.forEach((prober) => prober.startRound(Date.now()));
  startRounds();
  setInterval(startRounds, timing.intervalMs);

  return {
    database,
    reconnections: parts.reconnections,
    /** How many clusters have changed to each reason. */
    changes: () => changes.reduce((sums, one) => ({ ...sums, [one]: (sums[one] ?? 0) + 1 }), {}),
    unseen: () => lastHealthy.filter((time) => time <= network.cutAt).length,
  };
}

const QUIET = [{}, 0];
const report = (prober) => [prober.changes(), prober.unseen()];

test('two probers that each see half of a crowd still know it for one', async () => {
  const probers = [startProber(10), startProber(10)];
  for (const { reconnections } of probers) reconnections.probers = 2;
  await pass(6);
  change(narrowHop(2, 'reset'));
  await pass(60);
  expect(probers.map(report)).toEqual([QUIET, QUIET]);
});

describe.each(['queue', 'reset'])('behind a hop that will %s the excess', (excess) => {
  test.each([
    [300, 20, 3, 45],
    [300, 20, 1, 45],
    [40, 2, 3, 60],
    [1000, 50, 3, 60],
  ])(
    '%i clusters at %i a second and threshold %i stay True',
    async (size, rate, threshold, wait) => {
      change(narrowHop(rate, excess));
      const prober = startProber(size, threshold);
      await pass(wait);
      expect(report(prober)).toEqual(QUIET);
      change(network.dial, 'silence');
      await pass(wait + 5);
      expect(report(prober)).toEqual(QUIET);
    },
  );

  test.each([0, 0.3, 3])('so do those of two probers that start %f s apart', async (apart) => {
    change(narrowHop(20, excess));
    const first = startProber(150);
    await pass(apart);
    const second = startProber(150);
    await pass(45 - apart);
    expect([report(first), report(second)]).toEqual([QUIET, QUIET]);
  });

  test('none turns False on the way back from blindness', async () => {
    const prober = startProber(300);
    await pass(9);
    change(() => [20, 'EAI_AGAIN'], 'silence');
    await pass(40);
    change(narrowHop(20, excess));
    await pass(50);
    expect(prober.changes()).toEqual({ ProberOffline: 300, Healthy: 300 });
  });

  test('clusters that were down recover within 90 s', async () => {
    const prober = startProber(300);
    await pass(9);
    change(() => [Infinity]);
    await pass(40);
    change(narrowHop(20, excess));
    await pass(90);
    expect(prober.changes()).toMatchObject({ Timeout: 300, Healthy: 300 });
  });
});

describe('new connections that are reset after their handshake', () => {
  /** The path cuts every connection each second, and catches the new ones of the `unlucky`. */
  async function resetFor(seconds, unlucky) {
    const prober = startProber(20);
    await pass(14.9);
    network.resets = (id) => id < unlucky;
    for (let second = 0; second < seconds; second += 1) {
      change(network.dial);
      await pass(1);
    }
    return prober;
  }

  test.each([1, 20])(
    'leave %i of 20 clusters True through 4 s of resets on the path',
    async (unlucky) => {
      const prober = await resetFor(4, unlucky);
      network.resets = () => false;
      await pass(10);
      expect(report(prober)).toEqual(QUIET);
    },
  );

  test.each([1, 20])('make %i of them False within 8 s if they last', async (unlucky) => {
    const prober = await resetFor(8, unlucky);
    expect(prober.changes()).toEqual({ ConnectionReset: unlucky });
  });

  test('wait only once, even if the first results are lost', async () => {
    const prober = startProber(40);
    await pass(14.9);
    network.resets = () => true;
    prober.database.away = true;
    await pass(2);
    prober.database.away = false;
    await pass(14);
    expect(prober.changes()).toEqual({ ConnectionReset: 40 });
  });

  test('make 300 clusters False within 25 s, at 70 handshakes a second', async () => {
    const prober = startProber(300);
    await pass(14.9);
    Object.assign(network, { dial: narrowHop(70, 'queue'), resets: () => true });
    await pass(25);
    expect(prober.changes()).toEqual({ ConnectionReset: 300 });
  });

  test('make a cluster False within 8 s when they are its own, also beside others that are down', async () => {
    const prober = startProber(100);
    network.resets = (id) => id >= 50;
    await pass(40.01);
    network.resets = (id) => id >= 49;
    await pass(8);
    expect(prober.changes()).toEqual({ ConnectionReset: 51 });
  });
});

test.each([
  [1, 8],
  [100, 13],
])(
  '%i clusters behind a balancer that resets every handshake are False within %i s',
  async (size, seconds) => {
    const prober = startProber(size);
    await pass(10.01);
    change(() => [20, 'ECONNRESET']);
    await pass(seconds);
    expect(prober.changes()).toEqual({ ConnectionReset: size });
  },
);

test('a narrow hop whose first places go to others makes no cluster False', async () => {
  const prober = startProber(35, 3, 500);
  await pass(10.01);
  change(() => [10, 'ECONNRESET']);
  await pass(3);
  network.dial = narrowHop(5, 'reset');
  await pass(45);
  expect(report(prober)).toEqual(QUIET);
});

test('a lost uplink makes no cluster False even if one failure would decide', async () => {
  const prober = startProber(12, 1);
  await pass(9);
  change(() => [20, 'EAI_AGAIN'], 'silence');
  await pass(30);
  expect(prober.changes()).toEqual({ ProberOffline: 12 });
});

test('silent DNS makes every cluster Unknown within 35 s', async () => {
  const prober = startProber(40);
  await pass(10.01);
  change(() => [4990, 'EAI_AGAIN']);
  await pass(35);
  expect(prober.changes()).toEqual({ ProberOffline: 40 });
});

// Each outage starts just after a round, which is the worst moment.
test.each([
  [1, 20.5],
  [40, 20.5],
  [100, 20.5],
  [1000, 23],
])('%i clusters on a dead path are False within %f s', async (size, seconds) => {
  const prober = startProber(size);
  await pass(10.01);
  change(() => [Infinity], 'silence');
  await pass(seconds);
  expect(prober.changes()).toEqual({ Timeout: size });
});

describe('1,000 servers that connect and never answer, at 70 handshakes a second', () => {
  async function hang() {
    const prober = startProber(1000);
    await pass(10.01);
    const handshake = narrowHop(70, 'queue');
    Object.assign(network, { dial: handshake, cut: 'silence', cutAt: Infinity });
    return prober;
  }

  test('are False within 30 s', async () => {
    const prober = await hang();
    await pass(30);
    expect(prober.changes()).toEqual({ Timeout: 1000 });
  });

  test('stay True if they answer again before three timeouts have passed', async () => {
    const prober = await hang();
    await pass(9.9);
    network.cutAt = Date.now();
    await pass(30);
    expect(report(prober)).toEqual(QUIET);
  });
});

test('a few slow links beside an outage delay it only briefly', async () => {
  const prober = startProber(100);
  await pass(10.01);
  change((id) => [id < 4 ? 1200 : Infinity]);
  await pass(30);
  expect(prober.changes()).toEqual({ Timeout: 96 });
});

test('an outage whose first rounds were not recorded does not wait for a long interval', async () => {
  const prober = startProber(1, 3, 3_600_000);
  await pass(3599);
  change(() => [20, 'ECONNREFUSED']);
  prober.database.away = true;
  await pass(60);
  prober.database.away = false;
  await pass(95);
  expect(prober.changes()).toEqual({ ConnectionRefused: 1 });
});
