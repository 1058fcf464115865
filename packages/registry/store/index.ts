export { createOrgLimiters } from './org-limiter.ts';
export { OrgWorker } from './org-worker.ts';
export type { Tables } from './tables.ts';
export { system } from './write.ts';
