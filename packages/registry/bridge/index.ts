export { createSource, createSync, removeSync } from './commands.ts';
export { LEASE_MS, releaseLeases, renewLeases, saveStatus } from './leases.ts';
export {
  type Bridge,
  type BridgeOf,
  getSource,
  getSync,
  listSources,
  listSyncs,
} from './queries.ts';
export { senderTo } from './sender.ts';
export type { Strategy } from './sources/strategy.ts';
export { strategyFor } from './strategies.ts';
