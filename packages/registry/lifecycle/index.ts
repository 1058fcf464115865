export { dropImported, importCluster, removeSource } from './import-cluster.ts';
export { registerCluster } from './register-cluster.ts';
export { removeCluster } from './remove-cluster.ts';
export { maintainCredential } from './renew-credential.ts';
export { updateCluster } from './update-cluster.ts';
export { rotateAgentToken } from './rotate-agent-token.ts';
