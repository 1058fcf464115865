export { groupBy } from './collections.ts';
export { startHousekeeping } from './housekeeping.ts';
export { migrations } from './migrations/list.ts';
export { openRegistry, type Registry } from './open.ts';
