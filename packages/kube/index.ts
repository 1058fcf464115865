export { errorFromAgent } from './agent-reports.ts';
export {
  type EksTarget,
  eksTargetOf,
  type ListedEksCluster,
  listEksClusters,
  programOf,
} from './aws/index.ts';
export type { CertificateExpiry } from './certificate-expiry.ts';
export {
  ClusterClient,
  type Requester,
  type DialPermit,
  type ClientOptions,
} from './cluster-client.ts';
export { cleanText, printable } from './clean-text.ts';
export { type ClusterPool, ClusterPools } from './cluster-pools.ts';
export { agentConnection, type Connection } from './connection.ts';
export { connectionFromKubeconfig, readContext } from './connection-from-kubeconfig.ts';
export { connectionFromStatic } from './connection-from-static.ts';
export { credentialKind, credentialValidity, serviceAccountOf } from './credential.ts';
export { Deadline } from './deadline.ts';
export type { ClusterRequest, Reply } from './http-session.ts';
export { connectionInCluster } from './in-cluster.ts';
export { listNamespaces, takeInventory } from './inventory.ts';
export { parseKubeconfig } from './kubeconfig.ts';
export { KubeconfigRefused } from './kubeconfig-refused.ts';
export {
  type Absence,
  FailureError,
  failureOfError,
  failureOfReply,
  type Failure,
  MAX_MESSAGE_LENGTH,
  type Outcome,
} from './outcome.ts';
export { parseJson } from './parse-json.ts';
export {
  allowsRole,
  allowsServer,
  checkAwsUse,
  connectionFromProvider,
  isExecProvider,
  providerFileSchema,
  type Provider,
} from './providers.ts';
export { listOf, type Page, pageSchema } from './read-api.ts';
export { type ProbeOutcome, ReadinessProbe, SLOW_READYZ } from './readiness-probe.ts';
export { otherReadings, parseRequestPath, type RequestPath } from './request-path.ts';
export { requestToken } from './request-token.ts';
export { locationWithin, MAX_HEADER_BYTES } from './route.ts';
export { SecretMask, secretToMask } from './secret-mask.ts';
export { canonicalServer } from './server-url.ts';
export { readServerInfo } from './server-info.ts';
export { CredentialResolver } from './credential-resolver.ts';
