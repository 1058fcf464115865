import { parse, stringify } from 'yaml';
import { z } from 'zod';

const fleetConfigSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  'current-context': z.string(),
  users: z.tuple([z.object({ name: z.string(), user: z.custom<object>() })]),
  contexts: z.array(
    z.object({
      name: z.string(),
      context: z.object({
        cluster: z.string(),
        user: z.string(),
        namespace: z.string().optional(),
      }),
    }),
  ),
  clusters: z.array(z.object({ name: z.string(), cluster: z.looseObject({ server: z.string() }) })),
});

/** The kubeconfig that the server makes: one user, and a context and a cluster of each name. */
export type FleetConfig = z.infer<typeof fleetConfigSchema>;

export const parseFleetConfig = (text: string): FleetConfig => fleetConfigSchema.parse(parse(text));

/** kubectl reads YAML 1.1, where a cluster named "no" must be quoted. */
export const toYaml = (value: unknown): string =>
  stringify(value, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false });
