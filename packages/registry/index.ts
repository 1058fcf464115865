export { migrations } from './migrations.ts';
export { openRegistry, type Registry } from './registry.ts';
export { system } from './write.ts';
export type { Tables } from './tables.ts';
export { startHousekeeping } from './housekeeping.ts';
export { groupBy } from './group-by.ts';
export { createOrgLimiters } from './org-limiter.ts';
export { OrgWorker } from './org-worker.ts';
