export { copyDatabase } from './copy-database.ts';
export { exportLog, listEvents } from './history.ts';
export { rebuildReadModels } from './rebuild.ts';
export { recordRestore, type RestoredOrg } from './restored.ts';
export { ensureSigningKey, signedHead } from './signing.ts';
export { type LogVerdict, verifyOrgLog } from './verify-log.ts';
export { openWatch, type Watch } from './watch.ts';
export { clusterAccess } from './cluster-access.ts';
