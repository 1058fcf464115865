import { Histogram } from 'prom-client';
import { parseDocument } from 'yaml';
import { parseInput } from '#contract';
import { createLog, LogTail } from '#events';
import { ClusterPools, type Provider, providerFileSchema, Signer } from '#kube';
import { type AddressPolicy, cidrContains, PRIVATE_CIDRS } from '#outbound';
import {
  type Clock,
  type FullSettings,
  type Logger,
  readSettingFile,
  type ReportError,
  type Runtime,
} from '#runtime';
import { KeyRing } from '#seal';
import { UnrecordedConditions } from './clusters/unrecorded.ts';
import { createOrgLimiters, type OrgLimiters } from './store/org-limiter.ts';
import type { Db, Tables } from './store/tables.ts';

export const DEFAULT_ORG = 'default';

/** What every command and query is given. */
export interface Registry {
  db: Db;
  settings: FullSettings;
  keys: KeyRing;
  clock: Clock;
  log: Logger;
  reportError: ReportError;
  tail: LogTail;
  limiters: OrgLimiters;
  unrecorded: UnrecordedConditions;
  /** What the operator lets Rollcall dial. An org may have less. */
  policy: AddressPolicy;
  signer: Signer;
  pools: ClusterPools;
  /** Where clients reach Rollcall over TLS, and the CA to trust there. Settled once it listens. */
  entrance: { url: string; caData?: string };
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

function readProviders(path: string | undefined): Provider[] {
  if (!path) return [];
  const setting = 'ROLLCALL_PROVIDER_FILE';
  const document = parseDocument(readSettingFile(setting, path));
  // The parser's message would quote the file, whose variables may be secret.
  const line = document.errors[0]?.linePos?.[0].line;
  if (line) throw new Error(`${setting} is neither JSON nor YAML. See its line ${line}.`);
  return parseInput(providerFileSchema, document.toJS(), `file in ${setting}`).providers;
}

export async function openRegistry(runtime: Runtime<Tables>): Promise<Registry> {
  const { db, settings, clock, log, reportError, metrics } = runtime;
  await createLog(db, DEFAULT_ORG);
  const limiters = createOrgLimiters();
  return {
    db,
    settings,
    clock,
    log,
    reportError,
    keys: new KeyRing(settings.sealKeys),
    tail: new LogTail(db, (org, read) => limiters.watches.run(org, read)),
    limiters,
    unrecorded: new UnrecordedConditions(),
    policy: operatorPolicy(settings),
    signer: new Signer(readProviders(settings.providerFile), settings.serviceAccountDir),
    pools: new ClusterPools(),
    entrance: { url: settings.publicUrl ?? '' },
    writeSeconds: new Histogram({
      name: 'rollcall_append_duration_seconds',
      help: "Time to lock an org's log, decide, append and commit.",
      registers: [metrics],
    }),
  };
}
