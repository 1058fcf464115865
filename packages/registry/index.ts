export { chunks, groupBy } from './collections.ts';
export { startHousekeeping } from './housekeeping.ts';
export { migrations } from './migrations/list.ts';
export { type Listening, openRegistry, openVault, projections, type Registry } from './open.ts';
