import { z } from 'zod';
import { FailureError } from '#kube';
import { chunks } from '../../collections.ts';
import { coreResources } from './core-resources.ts';

const REQUESTS_AT_ONCE = 8;
const MAX_GROUP_VERSIONS = 1000;

export const DISCOVERY_PATH = '/apis';
const AGGREGATED = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .concat('application/json')
  .join();

/** A type of object that a cluster serves. */
export interface ResourceType {
  apiVersion: string;
  kind: string;
  /** As in paths. */
  plural: string;
  namespaced: boolean;
}

/** Reads a document of the cluster's discovery. @throws FailureError */
export type GetDocument = <T>(path: string, schema: z.ZodType<T>, accept?: string) => Promise<T>;

const word = z.string().regex(/^\w[\w.-]{0,252}$/);
const shortNames = z.array(z.string()).nullish();

const resourceListSchema = z.object({
  resources: z
    .array(
      z.object({
        name: z.string(),
        singularName: z.string().optional(),
        kind: z.string(),
        namespaced: z.boolean(),
        shortNames,
      }),
    )
    .nullable(),
});
type Served = NonNullable<z.infer<typeof resourceListSchema>['resources']>[number];

const aggregatedResourceSchema = z
  .object({
    resource: z.string(),
    singularResource: z.string().optional(),
    responseKind: z.object({ kind: z.string() }).optional(),
    scope: z.string(),
    shortNames,
  })
  .transform((one): Served => ({
    name: one.resource,
    singularName: one.singularResource,
    kind: one.responseKind?.kind ?? '',
    namespaced: one.scope === 'Namespaced',
    shortNames: one.shortNames,
  }));

/** One version of one API group. Without `resources`, they must be asked for. */
interface GroupVersion {
  group: string;
  version: string;
  resources?: Served[];
}

/** Since 1.27 one reply has every resource. Both forms list a group's preferred version first. */
const groupVersionsSchema = z.union([
  z
    .object({
      kind: z.literal('APIGroupDiscoveryList'),
      items: z.array(
        z.object({
          metadata: z.object({ name: word }),
          versions: z.array(
            z.object({
              version: word,
              freshness: z.string().optional(),
              resources: z.array(aggregatedResourceSchema).default([]),
            }),
          ),
        }),
      ),
    })
    .transform(({ items }): GroupVersion[] =>
      items.flatMap(({ metadata: { name: group }, versions }) =>
        versions.map(({ version, freshness, resources }) => ({
          group,
          version,
          resources: freshness === 'Stale' ? undefined : resources,
        })),
      ),
    ),
  z
    .object({
      groups: z.array(z.object({ name: word, versions: z.array(z.object({ version: word })) })),
    })
    .transform(({ groups }): GroupVersion[] =>
      groups.flatMap(({ name: group, versions }) =>
        versions.map(({ version }) => ({ group, version })),
      ),
    ),
]);

/** As in kubectl, a full name comes before a short one, and then the order of the groups decides. */
function find(name: string, groupVersions: GroupVersion[]): ResourceType | undefined {
  const all = groupVersions.flatMap(({ group, version, resources = [] }) =>
    resources
      .filter((one) => word.safeParse(one.name).success)
      .map((one) => ({ ...one, apiVersion: group ? `${group}/${version}` : version })),
  );
  const found =
    all.find((one) => [one.name, one.singularName, one.kind.toLowerCase()].includes(name)) ??
    all.find((one) => one.shortNames?.includes(name));
  if (!found) return undefined;
  const { apiVersion, kind, name: plural, namespaced } = found;
  return { apiVersion, kind, plural, namespaced };
}

function split(typed: string): { name: string; qualifier: string } {
  const [name = '', ...rest] = typed.toLowerCase().split('.');
  return { name, qualifier: rest.join('.') };
}

/** The type of a resource in the core group, which comes before every other. */
export function coreResourceOf(typed: string): ResourceType | undefined {
  const { name, qualifier } = split(typed);
  if (!['', 'v1', 'v1.'].includes(qualifier)) return undefined;
  return find(name, [{ group: '', version: 'v1', resources: coreResources }]);
}

/**
 * Finds what kubectl would take `pods`, `deploy.apps` or `deployments.v1.apps` for on a cluster.
 * Undefined if it has no such type.
 * @throws FailureError if it cannot be told, as when an API that might serve it is down
 */
export async function resolveResource(
  get: GetDocument,
  typed: string,
): Promise<ResourceType | undefined> {
  const core = coreResourceOf(typed);
  if (core) return core;
  const { name, qualifier } = split(typed);
  const all = await get(DISCOVERY_PATH, groupVersionsSchema, AGGREGATED);
  const named = all.filter(({ group, version }) =>
    [group, `${version}.${group}`].includes(qualifier),
  );
  // kubectl also takes the start of a group's name, as in clusterroles.rbac.
  const candidates =
    named.length > 0 ? named : all.filter(({ group }) => group.startsWith(qualifier));
  let failure: FailureError | undefined;
  async function fill(one: GroupVersion): Promise<void> {
    try {
      const path = `${DISCOVERY_PATH}/${one.group}/${one.version}`;
      one.resources = (await get(path, resourceListSchema)).resources ?? [];
    } catch (error) {
      if (!(error instanceof FailureError)) throw error;
      const message = `${one.group}, which might serve it, cannot be read: ${error.message}`;
      failure = new FailureError({ ...error.failure, message });
    }
  }
  const unread = candidates.filter(({ resources }) => !resources).slice(0, MAX_GROUP_VERSIONS);
  let found = find(name, candidates);
  for (const some of chunks(unread, REQUESTS_AT_ONCE)) {
    if (found || failure?.failure.reason === 'Timeout') break;
    await Promise.all(some.map(fill));
    found = find(name, some);
    // A thousand lists would be too much to hold.
    for (const one of some) delete one.resources;
  }
  if (!found && failure) throw failure;
  return found;
}
