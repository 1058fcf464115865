// Loaded into a process by dns.ts. It answers for names under .test, which reach no name server.
import dns from 'node:dns';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';

const SILENCE_MS = 10_000;

async function resolve(name) {
  const state = await readFile(process.env.TEST_DNS_STATE_FILE, 'utf8');
  if (state === 'up') return '127.0.0.1';
  if (state.startsWith('astray '))
    return RegExp(state.slice(7)).test(name) ? '127.0.0.2' : '127.0.0.1';
  if (state === 'silent') await sleep(SILENCE_MS, undefined, { ref: false });
  throw Object.assign(new Error(`getaddrinfo EAI_AGAIN ${name}`), {
    code: 'EAI_AGAIN',
    syscall: 'getaddrinfo',
  });
}

function intercept(method, answer) {
  const system = dns.promises[method];
  dns.promises[method] = (name, ...rest) =>
    name.endsWith('.test') ? resolve(name).then(answer) : system(name, ...rest);
}

intercept('lookup', (address) => [{ address, family: 4 }]);
intercept('resolve4', (address) => [address]);
intercept('resolve6', () => []);
