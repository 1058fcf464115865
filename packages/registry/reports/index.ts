export { orgMetrics } from './org-metrics.ts';
export { Searcher } from './search/searcher.ts';
export { clusterUptime, fleetUptime } from './uptime.ts';
export { listVersions } from './versions.ts';
