export * from '#contract';
export * from './client.ts';
export * from './follow-fleet.ts';
export { NoAnswerError, type ClientOptions } from './transport.ts';
export type { WatchOptions } from './watch.ts';
