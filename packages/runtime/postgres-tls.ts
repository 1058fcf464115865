import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ConnectionOptions } from 'node:tls';
import type pg from 'pg';
import { z } from 'zod';
import { readSettingFile, type SettingSource } from './settings.ts';

const modes = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;
/** The values of sslmode: psql's, and node-postgres's own `no-verify`. */
const modeSchema = z.enum([...modes, 'no-verify']);
type Mode = z.infer<typeof modeSchema>;

/** What node-postgres's parameter `ssl` means, where it does not name a mode. */
const sslFlags: Record<string, Mode> = {
  true: 'verify-full',
  1: 'verify-full',
  false: 'disable',
  0: 'disable',
};

/** The parameters that name a file, and the file in ~/.postgresql that stands in for each. */
const usualFiles = {
  sslrootcert: 'root.crt',
  sslcrl: 'root.crl',
  sslcert: 'postgresql.crt',
  sslkey: 'postgresql.key',
};

/** A database URL's parameters, with psql's variables for those that it lacks. */
class Parameters {
  readonly inUrl: URLSearchParams;
  readonly #env: SettingSource;

  constructor(url: string, env: SettingSource) {
    this.inUrl = new URL(url).searchParams;
    this.#env = env;
  }

  get(name: string): string | undefined {
    return this.inUrl.getAll(name).at(-1) || this.#env[`PG${name.toUpperCase()}`] || undefined;
  }

  file(name: keyof typeof usualFiles): string | undefined {
    const usual = join(this.#env.HOME || homedir(), '.postgresql', usualFiles[name]);
    const path = this.get(name) ?? (existsSync(usual) ? usual : undefined);
    return path && readSettingFile(name, path);
  }
}

/**
 * The mode for a URL that names none. One that asks for TLS in any other way never falls back to
 * plain text.
 */
function impliedMode(parameters: Parameters): Mode {
  if (parameters.get('sslrootcert') === 'system') return 'verify-full';
  const namesFile = Object.keys(usualFiles).some((name) => parameters.inUrl.has(name));
  return namesFile || parameters.get('sslnegotiation') === 'direct' ? 'require' : 'prefer';
}

function modeOf(parameters: Parameters): Mode {
  const { inUrl } = parameters;
  const ssl = inUrl.has('sslmode') ? undefined : inUrl.get('ssl');
  const flag = ssl ? (sslFlags[ssl] ?? ssl) : undefined;
  const mode = modeSchema.safeParse(flag ?? parameters.get('sslmode') ?? impliedMode(parameters));
  if (!mode.success) throw new Error(`sslmode must be one of ${modes.join(', ')}.`);
  return mode.data;
}

function tlsOptions(parameters: Parameters, mode: Mode): ConnectionOptions {
  const system = parameters.get('sslrootcert') === 'system';
  // Anyone can get a certificate from a public CA, so those roots count only with the name.
  if (system && mode !== 'verify-full') {
    throw new Error('sslrootcert=system needs sslmode=verify-full.');
  }
  const ca = system ? undefined : parameters.file('sslrootcert');
  // psql proves the server by channel binding, on which node-postgres cannot insist.
  const bound = mode === 'require' && parameters.inUrl.get('channel_binding') === 'require';
  const verifies = bound || mode.startsWith('verify');
  return {
    ca,
    crl: ca && parameters.file('sslcrl'),
    cert: parameters.file('sslcert'),
    key: parameters.file('sslkey'),
    passphrase: parameters.inUrl.get('sslpassword') ?? undefined,
    rejectUnauthorized: verifies || (ca !== undefined && mode !== 'no-verify'),
    ...(ca && mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  };
}

/**
 * Removes a URL's TLS parameters, which node-postgres would let override the options that it is
 * given.
 */
function withoutTls(url: string): string {
  const [, base = url, query = ''] = /^([^?]*)\?(.*)$/.exec(url) ?? [];
  const others = query.split('&').filter((pair) => !pair.startsWith('ssl'));
  return `${base}?${others.join('&')}`;
}

/** One way to connect: with TLS or without. */
export type Transport = Pick<pg.ClientConfig, 'connectionString' | 'ssl' | 'sslnegotiation'>;

/** The ways to connect that a URL allows, in the order in which psql tries them. */
export function transportsOf(url: string, env: SettingSource): [Transport, ...Transport[]] {
  const parameters = new Parameters(url, env);
  const mode = modeOf(parameters);
  const plain = { connectionString: withoutTls(url), ssl: false };
  const host = parameters.inUrl.get('host') || new URL(url).hostname || env.PGHOST;
  const isUnixSocket = /^(\/|%2f)/i.test(host ?? '');
  if (mode === 'disable' || isUnixSocket) return [plain];

  const secure: Transport = {
    ...plain,
    ssl: tlsOptions(parameters, mode),
    sslnegotiation: parameters.get('sslnegotiation') === 'direct' ? 'direct' : 'postgres',
  };
  if (mode === 'allow') return [plain, secure];
  return mode === 'prefer' ? [secure, plain] : [secure];
}
