import { z } from 'zod';
import { selectorSchema } from './labels.ts';
import { nameSchema } from './values.ts';

export const gatewaySchema = z.object({
  url: z.string().describe('Where clients reach Rollcall over TLS'),
  caData: z.string().optional().describe("The CA to trust there, if not the system's"),
  org: z.string(),
});
export type Gateway = z.infer<typeof gatewaySchema>;

/** The address of a cluster's own API, through the gateway. */
export const gatewayUrl = ({ url, org }: Gateway, cluster: string): string =>
  `${url}/k8s/${org}/${cluster}`;

/** The kubeconfig's context for the registry itself. No cluster can have this name: it is no DNS label. */
export const HUB_CONTEXT = 'rollcall:hub';

/** A request through the gateway. Its query and body may hold secrets, and are left out. */
export const accessSchema = z.object({
  access: z.enum(['read', 'write']).describe('A read stands for all by its actor in that hour'),
  method: z.string(),
  path: z.string(),
  namespace: z.string().optional(),
  resource: z.string().optional(),
  name: z.string().optional(),
  subresource: z.string().optional(),
  auditId: z.string().optional().describe("The auditID of this request in the cluster's audit log"),
  grant: z.string().optional().describe('The grant that allowed it, if the base rights did not'),
});
export type Access = z.infer<typeof accessSchema>;

export const kubeconfigQuerySchema = z.strictObject({ selector: selectorSchema.optional() });

export const namespaceQuerySchema = kubeconfigQuerySchema.extend({
  name: nameSchema.optional().describe('Only this namespace'),
});
export type NamespaceQuery = z.output<typeof namespaceQuerySchema>;

export const clusterNamespacesSchema = z.object({
  name: z.string(),
  namespaces: z.array(z.string()).optional(),
  error: z.string().optional(),
});
export type ClusterNamespaces = z.infer<typeof clusterNamespacesSchema>;
