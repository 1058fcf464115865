export {
  type AgentWait,
  blame,
  type Blame,
  blameAbsence,
  DIALS_IN_A_CROWD,
  type DialTraffic,
  isCongested,
  isCrowded,
} from './blame.ts';
export { type Claim, claimLooks } from './checks/claim.ts';
export { createCheck, removeCheck, updateCheck } from './checks/commands.ts';
export { confirms, type Look } from './checks/decide.ts';
export { getCheck, listChecks } from './checks/definitions.ts';
export { takeLook } from './checks/look.ts';
export { LookRecorder } from './checks/record-looks.ts';
export { CLUSTERS_TESTED_AT_ONCE, testCheck } from './checks/test-check.ts';
export { listHeartbeats } from './heartbeats.ts';
export { refreshInventory } from './inventory.ts';
export { liveStatus, refreshCluster } from './on-demand.ts';
export { CONFIRMATION_GAP_MS } from './probe-timing.ts';
export { checkWritable, deferStaleness, recordShardActivity } from './prober-liveness.ts';
export { dependsOnProber, type RoundReason, statusOf } from './readiness.ts';
export { recordRounds, type Round, RoundRecorder } from './record-rounds.ts';
export {
  forgetPartitionedProbers,
  forgetProber,
  listProbers,
  type Peer,
  readMembership,
  renewLease,
} from './sharing/leases.ts';
export { clearBadPaths, orgsWithBadPaths, reviewLocations } from './sharing/locations.ts';
export { applyMoves, hasUnplaced, type Move, movedSince } from './sharing/placements.ts';
export { rebalance } from './sharing/rebalance.ts';
export type { Share } from './sharing/share.ts';
export { loadTargets, type Target, type TargetQuery } from './targets.ts';
export { claimTasks, scheduleInventoryNow, type Task, type TaskKind } from './tasks.ts';
