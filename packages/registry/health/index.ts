export { listHeartbeats, pruneHeartbeats } from './heartbeats.ts';
export { refreshInventory } from './inventory.ts';
export { CONFIRMATION_GAP_MS } from './probe-timing.ts';
export type { RoundReason } from './readiness.ts';
export * from './record-rounds.ts';
export * from './renewal.ts';
export { recordPulse, vouchFor } from './sweep.ts';
export * from './targets.ts';
export { type Chore, type ChoreKind, claimChores, hastenInventory } from './upkeep.ts';
