export * from './org-metrics.ts';
export * from './uptime.ts';
