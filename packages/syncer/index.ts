export * from './broker.ts';
export * from './federator.ts';
export * from './informer.ts';
export * from './objects.ts';
export * from './resource-syncer.ts';
export type { ResourceType } from './resources.ts';
export { untilDone } from './retry.ts';
export {
  ApiError,
  NotServed,
  senderOf,
  type ClusterClient,
  type Reply,
  type Request,
  type Send,
} from './send.ts';
export * from './work-queue.ts';
