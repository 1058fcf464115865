export { openCredential } from './credential.ts';
export { getCluster, listClusters, unknownCluster } from './queries.ts';
export * from './reach.ts';
export * from './register-cluster.ts';
export * from './remove-cluster.ts';
export * from './update-cluster.ts';
