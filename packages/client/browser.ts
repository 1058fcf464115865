export type * from '#contract';
export {
  age,
  agentManifestQuerySchema,
  ANY_CONDITION,
  builtInCheckTypes,
  conditionOf,
  customCheckType,
  eventTypes,
  formatSpan,
  gatewayLevels,
  inVersionRange,
  isCheckType,
  parseDuration,
  parseInput,
  parseSelector,
  roles,
  RollcallError,
  subscriptionKindSchema,
  timeLeft,
  versionRangeSchema,
} from '#contract';
export * from './agent-manifest.ts';
export * from './client.ts';
export * from './cluster-name.ts';
export * from './describe-check.ts';
export * from './describe-cluster.ts';
export * from './describe-event.ts';
export * from './differences.ts';
export * from './follow-fleet.ts';
export * from './login.ts';
export * from './rights.ts';
export { NoAnswerError, type ClientOptions } from './transport.ts';
export type { WatchOptions } from './watch.ts';
