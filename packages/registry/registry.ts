import { Histogram } from 'prom-client';
import { createLog, LogTail } from '#events';
import { type AddressPolicy, cidrContains, PRIVATE_CIDRS } from '#outbound';
import type { Clock, FullSettings, Logger, Runtime } from '#runtime';
import { KeyRing } from '#seal';
import type { Db, Tables } from './tables.ts';

export const DEFAULT_ORG = 'default';

/** What every command and query is given. */
export interface Registry {
  db: Db;
  settings: FullSettings;
  keys: KeyRing;
  clock: Clock;
  log: Logger;
  tail: LogTail;
  /** What the operator lets Rollcall dial. An org may have less. */
  policy: AddressPolicy;
  writeSeconds: Histogram;
}

function isLoopback(host: string): boolean {
  return host === 'localhost' || host === '::1' || cidrContains('127.0.0.0/8', `${host}/32`);
}

function serviceAt(url: string | undefined, defaultPort: number): AddressPolicy['ownServices'] {
  if (!url) return [];
  const { hostname, port } = new URL(url);
  const host = hostname.replace(/^\[|\]$/g, '') || 'localhost';
  return [{ host, port: Number(port || defaultPort) }];
}

function operatorPolicy(settings: FullSettings): AddressPolicy {
  const personal = !settings.databaseUrl && isLoopback(settings.host);
  return {
    allowedCidrs: settings.allowedCidrs ?? (personal ? PRIVATE_CIDRS : []),
    ownServices: [...serviceAt(settings.databaseUrl, 5432), ...serviceAt(settings.redisUrl, 6379)],
  };
}

export async function openRegistry(runtime: Runtime<Tables>): Promise<Registry> {
  const { db, settings, clock, log, metrics } = runtime;
  await createLog(db, DEFAULT_ORG);
  return {
    db,
    settings,
    clock,
    log,
    keys: new KeyRing(settings.sealKeys),
    tail: new LogTail(db),
    policy: operatorPolicy(settings),
    writeSeconds: new Histogram({
      name: 'rollcall_append_duration_seconds',
      help: "Time to lock an org's log, decide, append and commit.",
      registers: [metrics],
    }),
  };
}
