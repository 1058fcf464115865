// Loaded into a prober with --import, and then in place of the two modules through which a cluster's
// client reaches the network. Every cluster answers at once. After SIGUSR2, every tenth refuses.
import { register } from 'node:module';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isMainThread } from 'node:worker_threads';

let outage = false;
if (isMainThread) {
  register(import.meta.url);
  process.on('SIGUSR2', () => (outage = !outage));
}

export const resolve = (specifier, context, next) =>
  context.parentURL?.endsWith('/kube/cluster-client.js') &&
  /^#outbound$|http-session/.test(specifier)
    ? { url: import.meta.url, shortCircuit: true }
    : next(specifier, context);

const failure = (code) => Object.assign(new Error(code), { code });
const READY = { status: 200, body: 'ok' };

export async function openSocket(_policy, _route, { hostname }) {
  await nextTurn();
  const socket = { fails: hostname.endsWith('0.test') };
  if (outage && socket.fails) throw failure('ECONNREFUSED');
  return socket;
}

export class HttpSession {
  warm = true;

  constructor({ fails }) {
    this.fails = fails;
  }

  async send({ path }) {
    if (outage && this.fails) throw failure('ECONNRESET');
    return path === '/readyz'
      ? READY
      : { status: 200, body: JSON.stringify({ gitVersion: process.env.SIMULATED_VERSION }) };
  }

  destroy() {}
}
