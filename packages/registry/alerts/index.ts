export * from './deliver.ts';
export { enqueueRefreshes } from './enqueue.ts';
export * from './firing.ts';
export * from './follow-log.ts';
export { dueRecipients, nextDue, orgsToSendFor, pruneDeliveries } from './outbox.ts';
export { Poster } from './post.ts';
export { pruneFormerReceivers } from './receiver-change.ts';
export * from './silences.ts';
export {
  deliveryBacklog,
  getSubscription,
  listDeliveries,
  listSubscriptions,
} from './subscription-queries.ts';
export * from './subscriptions.ts';
