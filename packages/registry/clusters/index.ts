export type { ClusterState, Fleet } from './cluster-state.ts';
export { openCredential } from './credential.ts';
export { getCluster, listClusters, requireCluster, unknownCluster } from './queries.ts';
export * from './reach.ts';
export * from './register-cluster.ts';
export * from './remove-cluster.ts';
export * from './states.ts';
export * from './update-cluster.ts';
