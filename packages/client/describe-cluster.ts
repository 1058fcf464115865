import {
  type BadPath,
  conditionOf,
  type ConnectionFacts,
  isCheckType,
  type LoggedCluster,
} from '#contract';

/** The number of GPUs of all vendors. Null if the credential may not list nodes. */
export const gpusOf = ({ nvidiaGpu, amdGpu }: LoggedCluster): number | null =>
  nvidiaGpu === null || amdGpu === null ? null : nvidiaGpu + amdGpu;

/** The reasons of the conditions beside Ready that are False. An org's check gives its type. */
export const warningsOf = ({ conditions }: LoggedCluster): string[] =>
  conditions.flatMap(({ type, status, reason }) =>
    type !== 'Ready' && status === 'False' ? (reason === 'CheckFailed' ? type : reason) : [],
  );

const failures = new Map([
  ['Ready', 'Not ready'],
  ['CredentialFresh', 'Credential at risk'],
  ['NodesReady', 'Nodes not ready'],
  ['WebhooksAvailable', 'Webhooks unavailable'],
  ['APIServicesAvailable', 'API services unavailable'],
  ['ControllersRunning', 'Controllers not running'],
  ['DNSAvailable', 'DNS unavailable'],
  ['VersionSupported', 'Version not supported'],
  ['Probing', 'Cannot probe'],
  ['SourceAvailable', 'Source unavailable'],
  ['SourceImported', 'Import incomplete'],
]);

/** What is wrong when a type of condition fires. The type alone, such as Ready, reads as good news. */
export const describeFailure = (type: string): string => failures.get(type) ?? `${type} fails`;

export type Health = 'healthy' | 'degraded' | 'down' | 'unknown';

/** A cluster is degraded when it is Ready and one of its checks is False. */
export function healthOf(cluster: Pick<LoggedCluster, 'conditions'>): Health {
  const ready = conditionOf(cluster, 'Ready')?.status;
  if (ready !== 'True') return ready === 'False' ? 'down' : 'unknown';
  const fails = cluster.conditions.some(
    ({ type, status }) => status === 'False' && isCheckType(type),
  );
  return fails ? 'degraded' : 'healthy';
}

/** The earlier of the credential's own expiry and the stated one. */
export const expiryOf = ({ credential, credentialExpires }: LoggedCluster): string | undefined =>
  [credential.expires ?? [], credentialExpires ?? []].flat().sort()[0];

export const describeCredential = ({ credential, renew }: LoggedCluster): string =>
  `${credential.kind}, generation ${credential.generation}${renew ? ', renewed by Rollcall' : ''}`;

export const describeEndpoint = ({ endpoint, credential }: ConnectionFacts): string =>
  credential.kind === 'agent' ? 'through its agent' : endpoint;

export const describeBadPath = ({ location, reason, message, probedFrom }: BadPath): string =>
  `A prober in ${location} cannot reach it (${reason}${message && `: ${message}`}).` +
  (probedFrom ? ` It is probed from ${probedFrom} meanwhile.` : '');
