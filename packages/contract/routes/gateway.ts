import { z } from 'zod';
import * as gateway from '../gateway.ts';
import type { Route } from './route.ts';

export const gatewayRoutes = {
  getGateway: {
    at: 'GET /v1/gateway',
    summary: 'Get the address and the CA of the gateway',
    needs: 'viewer',
    response: gateway.gatewaySchema,
  },
  getKubeconfig: {
    at: 'GET /v1/kubeconfig',
    summary: "Get a kubeconfig for the fleet, with the caller's token and no cluster's credential",
    needs: 'viewer',
    query: gateway.kubeconfigQuerySchema,
    response: z.string(),
    stream: 'application/yaml',
  },
  listNamespaces: {
    at: 'GET /v1/namespaces',
    summary:
      'Ask clusters for their namespaces now, which is recorded. One that fails spoils only its own row.',
    needs: 'viewer',
    query: gateway.namespaceQuerySchema,
    response: z.object({ clusters: z.array(gateway.clusterNamespacesSchema) }),
  },
} as const satisfies Record<string, Route>;
