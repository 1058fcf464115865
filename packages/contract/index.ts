export * from './access.ts';
export * from './age.ts';
export * from './agents.ts';
export * from './alerts.ts';
export * from './bridge.ts';
export * from './checks.ts';
export * from './cluster-name.ts';
export * from './cluster-object.ts';
export * from './cluster-queries.ts';
export {
  type ClusterPatch,
  clusterPatchSchema,
  type ClusterSettings,
  clusterSettingsSchema,
  defaultClusterSettings,
  type Planning,
  planningInputSchema,
  planningSchema,
  shownSettingsSchema,
} from './cluster-settings.ts';
export * from './clusters.ts';
export * from './conditions.ts';
export * from './csv.ts';
export * from './endpoints.ts';
export * from './errors.ts';
export * from './events.ts';
export * from './evolve.ts';
export * from './gateway.ts';
export * from './grants.ts';
export * from './labels.ts';
export * from './login.ts';
export * from './openapi.ts';
export * from './probers.ts';
export * from './registration.ts';
export * from './routes/index.ts';
export * from './search.ts';
export * from './silences.ts';
export * from './sources.ts';
export * from './uptime.ts';
export * from './values.ts';
export * from './versions.ts';
