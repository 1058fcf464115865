export { openCredential } from './credential.ts';
export { checkRanges, type PooledClient, pooledClientFor } from './pooled-client.ts';
export { type GatewayRequest, isSelfReview } from './request-rules.ts';
export { findSealedCluster, type SealedCluster } from './sealed-cluster.ts';
export { createClient, withClient } from './with-client.ts';
