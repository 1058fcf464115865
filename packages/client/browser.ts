export type * from '#contract';
export {
  age,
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
  parseSelector,
  roles,
  RollcallError,
  subscriptionKindSchema,
  timeLeft,
  versionRangeSchema,
} from '#contract';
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
