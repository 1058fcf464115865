// The part of this package that loads no parser and no HTTP client, so that the agent stays small.
export { CERTIFICATE_HEADER, earliestExpiry } from './certificate-expiry.ts';
export { printable } from './clean-text.ts';
export type { Connection } from './connection.ts';
export { connectionInCluster, readProjectedToken } from './in-cluster.ts';
export { codeOf, type Failure, failureOfError } from './outcome.ts';
export { parseRequestPath } from './request-path.ts';
export { basePathOf, connectorOptionsOf, locationWithin, MAX_HEADER_BYTES } from './route.ts';
export { SecretMask, secretToMask } from './secret-mask.ts';
export { isToken } from './token.ts';
