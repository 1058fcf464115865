export { openCredential } from './credential.ts';
export { checkRanges, findDestination, type Line, openLine } from './pooled-client.ts';
