export { openCredential } from './credential.ts';
export {
  checkRanges,
  findDestination,
  type Line,
  openLine,
  type SealedCluster,
} from './pooled-client.ts';
export { type GatewayRequest, isSelfReview } from './request-rules.ts';
