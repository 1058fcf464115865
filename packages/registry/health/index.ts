export {
  blame,
  type Blame,
  DIALS_IN_A_CROWD,
  type DialTraffic,
  isCongested,
  isCrowded,
} from './blame.ts';
export { listHeartbeats, pruneHeartbeats } from './heartbeats.ts';
export { refreshInventory } from './inventory.ts';
export { CONFIRMATION_GAP_MS } from './probe-timing.ts';
export { type RoundReason, statusOf } from './readiness.ts';
export * from './record-rounds.ts';
export * from './renewal.ts';
export { checkWritable, recordPulse, vouchFor } from './prober-liveness.ts';
export * from './targets.ts';
export { type Chore, type ChoreKind, claimChores, hastenInventory } from './upkeep.ts';
