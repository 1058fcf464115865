export * from './deliver.ts';
export * from './firing.ts';
export * from './follow-log.ts';
export { dueRecipients, enqueueRefreshes, nextDue, pruneDeliveries } from './outbox.ts';
export { Poster } from './post.ts';
export * from './silences.ts';
export {
  deliveryBacklog,
  getSubscription,
  listDeliveries,
  listSubscriptions,
} from './subscription-queries.ts';
export * from './subscriptions.ts';
