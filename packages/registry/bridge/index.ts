export { LEASE_MS, releaseLeases, renewLeases, saveStatus } from './leases.ts';
export {
  type Bridge,
  type BridgeOf,
  getSource,
  getSync,
  listSources,
  listSyncs,
} from './queries.ts';
export { RemovalGuard } from './removal-guard.ts';
export { senderTo } from './sender.ts';
export { createSource, updateSource } from './source-commands.ts';
export type { Listed, Listing } from './sources/entry.ts';
export { listingFor } from './strategies.ts';
export { createSync, ownerOf, removeSync, updateSync } from './sync-commands.ts';
