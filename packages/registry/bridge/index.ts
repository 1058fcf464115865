export * from './commands.ts';
export * from './import.ts';
export * from './leases.ts';
export {
  type Bridge,
  type BridgeOf,
  getSource,
  getSync,
  listSources,
  listSyncs,
} from './queries.ts';
export * from './sender.ts';
export * from './strategies.ts';
