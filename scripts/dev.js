// Runs the server from its source and restarts it on a change. Vite serves the console and reloads it.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer } from 'vite';

const env = { ROLLCALL_PORT: '7480', ROLLCALL_DATA_DIR: '.dev', ...process.env };
const fromSource = ['--import', 'tsx', '--conditions=source', 'apps/cli/main.ts'];
const server = spawn(
  process.execPath,
  ['--watch', '--watch-preserve-output', ...fromSource, 'serve'],
  {
    env,
    stdio: 'inherit',
  },
);

server.on('exit', (code) => process.exit(code ?? 0));
const stop = () => server.kill('SIGTERM');
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, stop);
// npm passes SIGTERM to a shell, which may end without passing it on.
const parent = process.ppid;
setInterval(() => process.ppid === parent || stop(), 500);

const api = `http://127.0.0.1:${env.ROLLCALL_PORT}`;
const vite = await createServer({
  root: 'apps/console',
  server: { host: '127.0.0.1', proxy: { '/v1': api } },
});
await vite.listen();

const isReady = () =>
  fetch(`${api}/readyz`).then(
    ({ ok }) => ok,
    () => false,
  );
do await sleep(1000);
while (!(await isReady()));
const token =
  env.ROLLCALL_ROOT_TOKEN ?? readFileSync(join(env.ROLLCALL_DATA_DIR, 'root-token'), 'utf8').trim();
console.log(
  `\nIn development, open this link instead:\n\n  ${vite.resolvedUrls.local[0]}#token=${token}\n`,
);
