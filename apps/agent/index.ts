export { startAgent } from './agent.ts';
export { type CredentialSource, podCredential } from './api-server.ts';
export { jsonLog, messageOf } from './log.ts';
