export { ClusterLink } from './cluster-link.ts';
export { connectionSchema, type Connection } from './connection.ts';
export { connectionFromKubeconfig, type KubeconfigOptions } from './connection-from-kubeconfig.ts';
export { connectionFromStatic, type StaticCredential } from './connection-from-static.ts';
export {
  credentialKind,
  credentialValidity,
  serviceAccountOf,
  type CredentialKind,
  type CredentialValidity,
} from './credential.ts';
export { takeInventory, type Inventory } from './inventory.ts';
export { parseKubeconfig, type Kubeconfig } from './kubeconfig.ts';
export { KubeconfigRefused } from './kubeconfig-refused.ts';
export type { Failure, FailureReason, Outcome } from './outcome.ts';
export { requestToken } from './request-token.ts';
