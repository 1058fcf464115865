import { randomBytes } from 'node:crypto';
import { cp, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { emptyDatabase, projectRoot } from './build.ts';
import { temporaryFolder } from './cleanup.ts';
import { freePort, run, type RunOptions, startDaemon } from './processes.ts';
import { openWatch, type WatchOptions } from './watch.ts';

/** An undefined value unsets the variable. */
export type Env = Record<string, string | undefined>;

export const builtCommand = [process.execPath, join(projectRoot, 'dist/apps/cli/main.js')];

/** The same for every process of a test file, so that replicas on one database agree. */
const serverSettings = {
  ROLLCALL_ROOT_TOKEN: randomBytes(24).toString('hex'),
  ROLLCALL_SEAL_KEYS: randomBytes(32).toString('base64'),
  ROLLCALL_ALLOWED_CIDRS: '127.0.0.0/8',
};

/** The caller's environment without anything that would point at their own Rollcall or clusters. */
export function cleanEnv(env: Env = {}): Env {
  const own =
    /^(ROLLCALL_|DATABASE_URL|REDIS_URL|KUBECONFIG$|FORCE_COLOR$|NODE_ENV$|npm_(?!config))/;
  const inherited = Object.entries(process.env).filter(([name]) => !own.test(name));
  return { ...Object.fromEntries(inherited), ...env };
}

/** Runs the command to its end, in an empty home folder: `{code, stdout, stderr}`. */
export async function runCli(args: string[], options: RunOptions & { command?: string[] } = {}) {
  const { command: [program, ...first] = builtCommand, env, ...rest } = options;
  const HOME = await temporaryFolder('home');
  return run(program, [...first, ...args], { ...rest, env: cleanEnv({ HOME, ...env }) });
}

export interface ApiOptions {
  /** The root token unless given; null sends none. */
  token?: string | null;
  headers?: Record<string, string>;
  /** Send the body as it is, instead of encoding it as JSON. */
  raw?: boolean;
}

/** `headers` is a plain object with lower-case names. `body` is parsed if it is JSON, else text. */
async function call(url: string, method: string, body, { token, headers, raw }: ApiOptions) {
  const sent = new Headers(headers);
  if (token && !sent.has('authorization')) sent.set('authorization', `Bearer ${token}`);
  if (body !== undefined && !sent.has('content-type')) sent.set('content-type', 'application/json');
  const response = await fetch(url, {
    method,
    headers: sent,
    body: raw ? body : JSON.stringify(body),
  });
  const text = await response.text();
  const isJson = text && response.headers.get('content-type')?.includes('json');
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    body: isJson ? JSON.parse(text) : text,
  };
}

export function clientOf(url: string, token: string, command = builtCommand) {
  return {
    url,
    token,

    api: (method: string, path: string, body?: unknown, options: ApiOptions = {}) =>
      call(url + path, method, body, { token, ...options }),

    cli: (args: string[], options: RunOptions = {}) =>
      runCli(args, {
        ...options,
        command,
        env: { ROLLCALL_URL: url, ROLLCALL_TOKEN: token, ...options.env },
      }),

    /** `query` is such as `?after=3`. */
    watch: (query = '', options: WatchOptions = {}) =>
      openWatch(`${url}/v1/watch${query}`, { token, ...options }),
  };
}

export function listeningUrl(output: string): string | undefined {
  const line = output.match(/\{.*"msg":"listening".*\}/)?.[0];
  return line && JSON.parse(line).url;
}

const probing = new Set<string>();

/** Whether the server at a URL runs rounds often enough for a test to wait for one. */
export const isProbing = (url: string) => probing.has(url);

export interface RollcallOptions {
  /** With `DATABASE_URL`, a root token, a seal key and the loopback range are filled in. */
  env?: Env;
  roles?: string | string[];
  /** Used as it is. Without it, an embedded server starts on a copy of an empty database. */
  dataDir?: string;
  /** The program and its first arguments, to run another installation than this checkout's. */
  command?: string[];
}

/** Runs `rollcall serve` as a process, until the test (or, outside a test, the file) ends. */
export async function startRollcall(options: RollcallOptions = {}) {
  const { roles, command = builtCommand } = options;
  const embedded = !options.env?.DATABASE_URL && !options.env?.DATABASE_URL_FILE;
  const dataDir = options.dataDir ?? (await temporaryFolder('data'));
  if (embedded && !options.dataDir) {
    await cp(await emptyDatabase(), join(dataDir, 'database'), { recursive: true });
  }
  const env: Env = {
    ROLLCALL_PORT: String(await freePort()),
    ROLLCALL_TLS_PORT: String(await freePort()),
    ROLLCALL_DATA_DIR: dataDir,
    ROLLCALL_END_OF_LIFE_FILE: join(import.meta.dirname, 'end-of-life.yaml'),
    ...(embedded ? {} : serverSettings),
    ...options.env,
  };

  const [program, ...first] = command;
  const args = [...first, 'serve', ...(roles ? ['--roles', String(roles)] : [])];
  const daemon = await startDaemon(program, args, { env: cleanEnv(env), ready: listeningUrl });
  const url = listeningUrl(daemon.output());
  if (String(roles ?? 'prober').includes('prober') && env.ROLLCALL_PROBE_INTERVAL !== '1h')
    probing.add(url);
  const tokenFile = env.ROLLCALL_ROOT_TOKEN_FILE ?? join(dataDir, 'root-token');
  const token = env.ROLLCALL_ROOT_TOKEN ?? (await readFile(tokenFile, 'utf8')).trim();

  return {
    ...clientOf(url, token, command),
    env,
    dataDir,
    tlsUrl: `https://127.0.0.1:${env.ROLLCALL_TLS_PORT}`,
    caData: async () => (await call(`${url}/v1/gateway`, 'GET', undefined, { token })).body.caData,
    get pid() {
      return daemon.pid;
    },
    output: daemon.output,
    signal: daemon.signal,
    ended: daemon.ended,
    /** SIGTERM. Resolves to the exit code. */
    stop: daemon.stop,
    /** SIGKILL. */
    kill: daemon.kill,

    /** Stops it if it runs, and starts it on the same port and data, with any changed settings. */
    async restart(changes: Env = {}) {
      await daemon.stop();
      await daemon.start({ env: cleanEnv(Object.assign(env, changes)) });
    },
  };
}

export type Rollcall = Awaited<ReturnType<typeof startRollcall>>;
