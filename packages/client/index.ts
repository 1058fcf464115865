export * from './client.ts';
export { NoAnswerError, type ClientOptions } from './transport.ts';
export type { WatchOptions } from './watch.ts';
