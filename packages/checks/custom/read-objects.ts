import { z } from 'zod';
import type { CheckState } from '#contract';
import { listOf } from '#kube';
import { CannotJudge, type Resource } from '../check.ts';
import type { Reader } from '../reader.ts';

const MAX_OBJECTS = 100;
const MAX_BYTES = 2 * 2 ** 20;

const discoverySchema = z.object({
  resources: z.array(z.object({ name: z.string(), kind: z.string(), namespaced: z.boolean() })),
});

const objectSchema = z.looseObject({
  metadata: z.looseObject({ name: z.string(), namespace: z.string().optional() }),
});
export type KubernetesObject = z.infer<typeof objectSchema>;

const listSchema = listOf(objectSchema);

/** The places in the API that hold a check's objects: one, or one for each namespace of a bound. */
async function locate(reader: Reader, wanted: CheckState['resource']): Promise<Resource[]> {
  const { apiVersion, kind, namespace, name } = wanted;
  if (namespace) reader.checkBound({ plural: kind, namespace });
  const discovery = await reader.get({ apiVersion, plural: '' }, discoverySchema);
  // Subresources, such as pods/exec, have a slash in their names.
  const served = discovery?.resources.find(
    (one) => one.kind === kind && /^[a-z][a-z\d-]{0,62}$/.test(one.name),
  );
  if (!served) return [];
  const resource = { apiVersion, plural: served.name, name };
  if (apiVersion === 'v1' && served.name === 'secrets')
    throw new CannotJudge('CheckError', 'A check cannot read Secrets.');
  if (!served.namespaced && namespace)
    throw new CannotJudge('CheckError', `A ${kind} has no namespace. Leave it out of the check.`);
  if (!served.namespaced || namespace) return [{ ...resource, namespace }];
  if (reader.bound.length === 0 && name)
    throw new CannotJudge('CheckError', `A ${kind} has a namespace. Add it to the check.`);
  if (reader.bound.length === 0) return [resource];
  return reader.bound.map((within) => ({ ...resource, namespace: within }));
}

async function readAt(
  reader: Reader,
  resource: Resource,
  labelSelector: string | undefined,
): Promise<{ objects: KubernetesObject[]; more: boolean }> {
  if (resource.name) {
    const object = await reader.get(resource, objectSchema, { maxBytes: MAX_BYTES });
    return { objects: object ? [object] : [], more: false };
  }
  const query = { limit: String(MAX_OBJECTS + 1), ...(labelSelector && { labelSelector }) };
  const list = await reader.get(resource, listSchema, { query, maxBytes: MAX_BYTES });
  return { objects: list?.items ?? [], more: Boolean(list?.metadata?.continue) };
}

/** The objects that a check selects. Undefined if the cluster does not serve their kind. */
export async function readObjects(
  reader: Reader,
  wanted: CheckState['resource'],
): Promise<KubernetesObject[] | undefined> {
  const { apiVersion, kind, labelSelector } = wanted;
  const places = await locate(reader, wanted);
  if (places.length === 0) return undefined;
  const all: KubernetesObject[] = [];
  for (const resource of places) {
    const { objects, more } = await readAt(reader, resource, labelSelector);
    if (more || all.length + objects.length > MAX_OBJECTS) {
      const message = `The check selects over ${MAX_OBJECTS} objects. Narrow its labelSelector.`;
      throw new CannotJudge('CheckError', message);
    }
    // The items of a list lack these two fields.
    all.push(...objects.map((object) => ({ apiVersion, kind, ...object })));
  }
  return all;
}
