// Whether Services can take traffic, for the checks of webhooks and of DNS.
import { z } from 'zod';
import { nameSchema } from '#contract';
import type { Right } from '../check.ts';
import { keptFrom, type Reader } from '../reader.ts';

export interface ServiceName {
  namespace: string;
  name: string;
}

const SERVICE_LABEL = 'kubernetes.io/service-name';
const NAMES_PER_REQUEST = 50;

export const serviceRights: Right[] = [
  { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: ['list'] },
  { apiGroups: [''], resources: ['services'], verbs: ['get'] },
];

const readyKeysSchema = keptFrom(
  z.object({
    metadata: z.object({
      namespace: z.string(),
      labels: z.object({ [SERVICE_LABEL]: z.string().optional() }).optional(),
    }),
    endpoints: z
      .array(z.object({ conditions: z.object({ ready: z.boolean().nullish() }).optional() }))
      .nullish(),
  }),
  // As for kube-proxy, an endpoint is ready unless it says that it is not.
  ({ metadata, endpoints }) =>
    endpoints?.some(({ conditions }) => conditions?.ready !== false)
      ? [serviceKey({ ...metadata, name: metadata.labels?.[SERVICE_LABEL] ?? '' })]
      : [],
);

const serviceSchema = z.object({ spec: z.object({ type: z.string().optional() }).optional() });

export const serviceKey = ({ namespace, name }: ServiceName): string => `${namespace}/${name}`;

/** A webhook may name anything, but a Service and its namespace can only have such names. */
const isName = (name: string): boolean => nameSchema.safeParse(name).success;

/** The keys of the Services with these names that have a ready endpoint, in one namespace or in all. */
export async function readReadyServices(
  reader: Reader,
  names: string[],
  namespace?: string,
): Promise<Set<string>> {
  const slices = { apiVersion: 'discovery.k8s.io/v1', plural: 'endpointslices', namespace };
  const wanted = [...new Set(names)].filter(isName);
  const ready = new Set<string>();
  while (wanted.length > 0) {
    const labelSelector = `${SERVICE_LABEL} in (${wanted.splice(0, NAMES_PER_REQUEST).join()})`;
    const keys = await reader.collect(slices, readyKeysSchema, { labelSelector });
    for (const key of keys) ready.add(key);
  }
  return ready;
}

/** Whether a Service needs endpoints. One of the type ExternalName is only a DNS name. */
export async function readServiceKind(
  reader: Reader,
  { namespace, name }: ServiceName,
): Promise<'missing' | 'external' | 'endpoints'> {
  if (!isName(namespace) || !isName(name)) return 'missing';
  const resource = { apiVersion: 'v1', plural: 'services', namespace, name };
  const service = await reader.get(resource, serviceSchema);
  if (!service) return 'missing';
  return service.spec?.type === 'ExternalName' ? 'external' : 'endpoints';
}
