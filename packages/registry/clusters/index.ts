export { changesIn, type StateChange } from './changes.ts';
export type { ClusterState, Fleet } from './cluster-state.ts';
export {
  endpointFor,
  getCluster,
  listClusters,
  requireCluster,
  unknownCluster,
} from './queries.ts';
export { listBytes, listTooLarge } from './scan.ts';
export { checkRecent, followClusters, listStates, streamStates } from './states.ts';
