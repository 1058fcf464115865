export type * from '#contract';
export {
  age,
  agentManifestQuerySchema,
  ANY_CONDITION,
  builtInCheckTypes,
  conditionOf,
  conditionTypes,
  csvOptions,
  customCheckType,
  eventQuerySchema,
  eventTypes,
  fieldError,
  formatSpan,
  gatewayLevels,
  inVersionRange,
  isCheckType,
  labelValue,
  nameFromContext,
  NO_END,
  parseDuration,
  parseInput,
  parseSelector,
  roles,
  RollcallError,
  searchQuerySchema,
  sourceKindFields,
  sourceKindSchema,
  subscriptionKindSchema,
  timeLeft,
  versionQuerySchema,
  versionRangeSchema,
} from '#contract';
export * from './agent-manifest.ts';
export * from './client.ts';
export * from './describe-bridge.ts';
export * from './describe-check.ts';
export * from './describe-cluster.ts';
export * from './describe-event.ts';
export * from './describe-search.ts';
export * from './describe-silence.ts';
export * from './describe-uptime.ts';
export * from './differences.ts';
export * from './follow-fleet.ts';
export * from './login.ts';
export * from './rights.ts';
export * from './search-table.ts';
export type { SearchOptions } from './search.ts';
export { isTransient, NoAnswerError, type ClientOptions } from './transport.ts';
export type { WatchOptions } from './watch.ts';
