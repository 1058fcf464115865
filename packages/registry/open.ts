import { Histogram } from 'prom-client';
import { createLog, LogTail } from '#events';
import { ClusterPools, Signer } from '#kube';
import type { AddressPolicy } from '#outbound';
import type { Clock, FullSettings, Logger, ReportError, Runtime } from '#runtime';
import { KeyRing } from '#seal';
import { operatorPolicy } from './access/operator-policy.ts';
import { DEFAULT_ORG } from './access/orgs.ts';
import { UnrecordedConditions } from './clusters/unrecorded.ts';
import { readProviders } from './connect/provider-file.ts';
import { createOrgLimiters, type OrgLimiters } from './store/org-limiter.ts';
import type { Db, Tables } from './store/tables.ts';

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
