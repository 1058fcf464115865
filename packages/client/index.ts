export * from './browser.ts';
export * from './config-from-cluster.ts';
export { getClient, getConfig, getDynamic } from './get-config.ts';
export * from './host-env.ts';
export * from './rollcall-provider.ts';
export * from './watch-clusters.ts';
