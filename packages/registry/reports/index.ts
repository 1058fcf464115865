export { orgMetrics } from './org-metrics.ts';
export { clusterUptime, fleetUptime } from './uptime.ts';
