export { sendTest, startDeliveries } from './delivery/deliver.ts';
export { enqueueRefreshes } from './delivery/enqueue.ts';
export { HttpSender } from './delivery/http-sender.ts';
export { dueRecipients, nextDue, orgsToSendFor, pruneDeliveries } from './delivery/outbox.ts';
export { pruneFormerReceivers } from './delivery/receiver-change.ts';
export { listAlerts } from './firing.ts';
export { followLog, orgsToFollow } from './follow-log.ts';
export { createSilence, getSilence, listSilences, removeSilence } from './silences.ts';
export {
  createSubscription,
  removeSubscription,
  rotateSecret,
  updateSubscription,
} from './subscriptions/commands.ts';
export {
  deliveryBacklog,
  getSubscription,
  listDeliveries,
  listSubscriptions,
} from './subscriptions/queries.ts';
