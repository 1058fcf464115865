// Runs the server from its source and restarts it on a change. Vite serves the console and reloads it.
import { spawn } from 'node:child_process';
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

const vite = await createServer({
  root: 'apps/console',
  server: { host: '127.0.0.1', proxy: { '/v1': `http://127.0.0.1:${env.ROLLCALL_PORT}` } },
});
await vite.listen();
console.log(
  `The console that reloads is at ${vite.resolvedUrls.local[0]}. ` +
    `Sign in with the token in ${env.ROLLCALL_DATA_DIR}/root-token.`,
);

for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => server.kill('SIGTERM'));
server.on('exit', (code) => process.exit(code ?? 0));
