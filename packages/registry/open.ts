import { Histogram } from 'prom-client';
import { Evaluator } from '#checks';
import { createLog, LogTail } from '#events';
import { ClusterPools, CredentialResolver } from '#kube';
import type { Runtime } from '#runtime';
import { KeyRing } from '#seal';
import { operatorPolicy } from './access/operator-policy.ts';
import { DEFAULT_ORG } from './access/orgs.ts';
import { accessProjection, grantsProjection } from './access/projection.ts';
import { Agents } from './agents/agent-dialer.ts';
import type { WithPublicUrl } from './alerts/delivery/deliver.ts';
import { alertsProjection } from './alerts/projection.ts';
import { bridgeProjection } from './bridge/projection.ts';
import { clustersProjection } from './clusters/projection.ts';
import { UnrecordedConditions, type WithUnrecorded } from './clusters/unrecorded.ts';
import type { Connector } from './connect/connector.ts';
import { readProviders } from './connect/provider-file.ts';
import { checksProjection } from './health/checks/definitions.ts';
import { readEndOfLife } from './health/checks/end-of-life-file.ts';
import type { WithChecks } from './health/checks/look.ts';
import { locationsProjection } from './health/sharing/locations.ts';
import type { Vault } from './secrets/vault.ts';
import { createOrgLimiters } from './store/org-limiter.ts';
import type { Store, WithLogging, WithSettings } from './store/parts.ts';
import type { Projection } from './store/projection.ts';
import type { Tables } from './store/tables.ts';

/** Each event type is read by one of these, unless it is no part of any state. */
export const projections: Projection[] = [
  clustersProjection,
  accessProjection,
  grantsProjection,
  alertsProjection,
  bridgeProjection,
  checksProjection,
  locationsProjection,
];

/** The parts of all layers together. Only apps hold the whole, and it never changes once built. */
export interface Registry
  extends Store, Connector, WithSettings, WithLogging, WithUnrecorded, WithPublicUrl, WithChecks {}

/** Where this process listens. A process that only works on the database listens nowhere. */
export interface Listening {
  ports: number[];
  publicUrl: string;
}

/** The part that reads secrets. A process checks its keys with it before it opens any port. */
export const openVault = ({ db, settings }: Runtime<Tables>): Vault => ({
  db,
  keys: new KeyRing(settings.sealKeys),
});

export async function openRegistry(
  runtime: Runtime<Tables>,
  listening?: Listening,
): Promise<Registry> {
  const { db, settings, clock, log, reportError, metrics } = runtime;
  await createLog(db, DEFAULT_ORG);
  const limiters = createOrgLimiters();
  const vault = openVault(runtime);
  const agents = new Agents(vault, log);
  return {
    ...vault,
    agents,
    settings,
    clock,
    log,
    reportError,
    projections,
    limiters,
    tail: new LogTail(db, (org, read) => limiters.watches.run(org, read)),
    unrecorded: new UnrecordedConditions(),
    policy: operatorPolicy(settings, listening?.ports ?? []),
    credentialResolver: new CredentialResolver(
      readProviders(settings.providerFile),
      settings.serviceAccountDir,
    ),
    endOfLife: readEndOfLife(settings.endOfLifeFile),
    evaluator: new Evaluator(),
    pools: new ClusterPools(agents),
    publicUrl: listening?.publicUrl ?? settings.publicUrl ?? '',
    writeSeconds: new Histogram({
      name: 'rollcall_append_duration_seconds',
      help: "Time to lock an org's log, decide, append and commit.",
      registers: [metrics],
    }),
  };
}
