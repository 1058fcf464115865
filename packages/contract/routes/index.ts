import { accessRoutes } from './access.ts';
import { alertRoutes } from './alerts.ts';
import { bridgeRoutes } from './bridge.ts';
import { checkRoutes } from './checks.ts';
import { clusterRoutes } from './clusters.ts';
import { gatewayRoutes } from './gateway.ts';
import { grantRoutes } from './grants.ts';
import { logRoutes } from './log.ts';
import { reportRoutes } from './reports.ts';

export * from './login.ts';
export * from './route.ts';
export type {
  accessRoutes,
  alertRoutes,
  bridgeRoutes,
  checkRoutes,
  clusterRoutes,
  gatewayRoutes,
  grantRoutes,
  logRoutes,
  reportRoutes,
};

/** The REST API. The server's handlers, the client and the OpenAPI file all follow this table. */
export const routes = {
  ...clusterRoutes,
  ...logRoutes,
  ...accessRoutes,
  ...alertRoutes,
  ...reportRoutes,
  ...gatewayRoutes,
  ...bridgeRoutes,
  ...checkRoutes,
  ...grantRoutes,
};

export type Routes = typeof routes;
export type RouteName = keyof Routes;
