import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { defer } from './cleanup.ts';

export type RunOptions = SpawnOptions & { input?: string | Uint8Array };

const running = new Map<ChildProcess, { both: string }>();
process.on('exit', () => running.forEach((_, child) => child.kill('SIGKILL')));

/** The last words of every process that still runs, to explain a failure. */
export function describeRunning() {
  return [...running]
    .map(
      ([{ spawnargs }, text]) =>
        `$ ${spawnargs.join(' ').slice(0, 100)}\n${text.both.slice(-2000)}`,
    )
    .join('\n');
}

function launch(command: string, args: string[], { input, ...options }: RunOptions) {
  const child = spawn(command, args, { ...options, stdio: 'pipe' });
  const text = { stdout: '', stderr: '', both: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (chunk) => {
      text[stream] += chunk;
      text.both += chunk;
    });
  }
  child.on('error', (error) => (text.both += text.stderr = error.message));
  child.stdin.on('error', () => {}); // A program may exit without reading its input.
  child.stdin.end(input);

  running.set(child, text);
  const exited = new Promise<number | null>((resolve) => child.on('close', resolve));
  void exited.then(() => running.delete(child));

  /** Resolves to the exit code, or to null when the signal itself ended the process. */
  const end = (signal: NodeJS.Signals) => {
    child.kill(signal);
    return exited;
  };
  return { child, text, exited, end };
}

/** Runs a program to its end. */
export async function run(command: string, args: string[], options: RunOptions = {}) {
  const { text, exited, end } = launch(command, args, options);
  defer(() => end('SIGKILL'));
  return { code: await exited, stdout: text.stdout, stderr: text.stderr };
}

/** Runs a program that must exit with 0, and returns what it printed. */
export async function succeed(command: string, args: string[], options: RunOptions = {}) {
  const { code, stdout, stderr } = await run(command, args, options);
  if (code === 0) return stdout;
  throw new Error(
    `${basename(command)} ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`,
  );
}

export type DaemonOptions = SpawnOptions & {
  /** Asked with this start's output until it answers truthily. A rejection means "not yet". */
  ready: (output: string) => unknown;
  /** The signal that ends it at cleanup. */
  killSignal?: NodeJS.Signals;
};

/** Starts a server that can be stopped and started again, and that ends with its test or file. */
export async function startDaemon(command: string, args: string[], options: DaemonOptions) {
  const { ready, killSignal = 'SIGKILL', ...spawnOptions } = options;
  const lives: ReturnType<typeof launch>[] = [];
  const current = () => lives[lives.length - 1];

  const daemon = {
    get pid() {
      return current().child.pid;
    },
    /** Everything printed so far, across restarts. */
    output: (stream: 'stdout' | 'stderr' | 'both' = 'both') =>
      lives.map(({ text }) => text[stream]).join(''),
    signal: (signal: NodeJS.Signals) => void current().child.kill(signal),
    /** Resolves to the exit code, once it ends by itself. */
    ended: () => current().exited,
    stop: () => current().end('SIGTERM'),
    kill: () => current().end(killSignal),

    /** Does nothing more than wait for readiness if it is already running. */
    async start(changes: SpawnOptions = {}) {
      Object.assign(spawnOptions, changes);
      if (!running.has(current()?.child)) lives.push(launch(command, args, spawnOptions));
      const { child, text } = current();
      const deadline = Date.now() + 180_000;
      const isReady = async () => ready(text.both);
      while (!(await isReady().catch(() => false))) {
        if (!running.has(child) || Date.now() > deadline) {
          throw new Error(`${basename(command)} did not start:\n${text.both.slice(-4000)}`);
        }
        await sleep(50);
      }
    },
  };
  defer(daemon.kill);
  await daemon.start();
  return daemon;
}

const given = new Set<number>();
const WORKERS = 4;

/**
 * A port that stays free while its server is down: it lies below those of outgoing connections, is
 * given once, and is none that another of vitest's workers would give.
 */
export async function freePort(): Promise<number> {
  const port =
    randomInt(4000, 8000) * WORKERS + (Number(process.env.VITEST_POOL_ID ?? 0) % WORKERS);
  if (given.has(port)) return freePort();
  given.add(port);
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch (error) {
    if (error.code !== 'EADDRINUSE') throw error;
    return freePort();
  }
  await once(server.close(), 'close');
  return port;
}
