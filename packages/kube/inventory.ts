import { z } from 'zod';
import { cleanText } from './clean-text.ts';
import type { Requester } from './cluster-client.ts';
import { failureOfError, HEALTHY, type Outcome } from './outcome.ts';
import { listOf, NotVisible, readItems, readObject, type Source } from './read-api.ts';

/** A field is null where the credential may not read it. */
export interface Inventory {
  /** The UID of the kube-system namespace. */
  identity: string | null;
  nodes: number | null;
  nvidiaGpu: number | null;
  amdGpu: number | null;
  /** Sorted; the first 100. */
  ingressClasses: string[] | null;
}

const NODES_PER_PAGE = 250;
const NAMESPACES_PER_PAGE = 500;
const MAX_INGRESS_CLASSES = 100;
const MAX_NAME_LENGTH = 253;
/** Counts fit a PostgreSQL integer. */
const MAX_COUNT = 2 ** 31 - 1;
const SUFFIXES: Record<string, number> = { m: 1e-3, k: 1e3, M: 1e6, Ki: 2 ** 10, Mi: 2 ** 20 };
const NO_NODES = { nodes: null, nvidiaGpu: null, amdGpu: null };

const NAMESPACES = '/api/v1/namespaces';
const INGRESS_CLASSES = '/apis/networking.k8s.io/v1/ingressclasses';

const objectSchema = z.object({
  metadata: z.object({ name: z.string(), uid: z.string() }).partial().optional(),
});
const objectsSchema = listOf(objectSchema);
const quantitySchema = z.coerce.string().optional();
const allocatableSchema = z.object({
  'nvidia.com/gpu': quantitySchema,
  'amd.com/gpu': quantitySchema,
});
const nodesSchema = listOf(
  z.object({ status: z.object({ allocatable: allocatableSchema.nullish() }).nullish() }),
);

/** Kubernetes writes a quantity in its shortest form: 1000 time-sliced GPUs are "1k". */
function addQuantity(total: number, quantity = ''): number {
  const [, digits = '0', suffix = ''] = /^(\d{1,10}(?:e\d)?)([mkM]|[KM]i)?$/.exec(quantity) ?? [];
  return Math.min(total + Math.floor(Number(digits) * (SUFFIXES[suffix] ?? 1)), MAX_COUNT);
}

async function countNodes(source: Source) {
  const count = { nodes: 0, nvidiaGpu: 0, amdGpu: 0 };
  for await (const { status } of readItems(source, '/api/v1/nodes', nodesSchema, NODES_PER_PAGE)) {
    count.nodes += 1;
    count.nvidiaGpu = addQuantity(count.nvidiaGpu, status?.allocatable?.['nvidia.com/gpu']);
    count.amdGpu = addQuantity(count.amdGpu, status?.allocatable?.['amd.com/gpu']);
  }
  return count;
}

async function readIdentity(source: Source) {
  const { metadata } = await readObject(source, `${NAMESPACES}/kube-system`, objectSchema);
  return cleanText(metadata?.uid ?? '', source.client.connection, MAX_NAME_LENGTH) || null;
}

async function listIngressClasses(source: Source) {
  const names: string[] = [];
  for await (const { metadata } of readItems(
    source,
    INGRESS_CLASSES,
    objectsSchema,
    MAX_INGRESS_CLASSES,
  )) {
    names.push(cleanText(metadata?.name ?? '', source.client.connection, MAX_NAME_LENGTH));
    if (names.length === MAX_INGRESS_CLASSES) break;
  }
  return names.filter(Boolean).sort();
}

function nullIfNotVisible(error: unknown): null {
  if (error instanceof NotVisible) return null;
  throw error;
}

async function allNamespaces(source: Source): Promise<string[]> {
  const names: string[] = [];
  for await (const { metadata } of readItems(
    source,
    NAMESPACES,
    objectsSchema,
    NAMESPACES_PER_PAGE,
  )) {
    const name = metadata?.name ?? '';
    if (/^[a-z\d-]{1,63}$/.test(name) && name !== source.client.connection.token) names.push(name);
  }
  return names;
}

/** The cluster's namespaces, or those of `only` that it has. A `trusted` one need not be readable. */
export async function listNamespaces(
  client: Requester,
  timeoutMs: number,
  only?: { names: string[]; trusted: boolean },
): Promise<Outcome<{ namespaces: string[] }>> {
  try {
    const source = { client, timeoutMs };
    const namespaces = only ? [] : await allNamespaces(source);
    for (const name of only?.names ?? []) {
      const found = await readObject(
        source,
        `${NAMESPACES}/${encodeURIComponent(name)}`,
        objectSchema,
      ).catch((error: unknown) => {
        if (error instanceof NotVisible && (error.missing || only?.trusted)) return !error.missing;
        throw error;
      });
      if (found) namespaces.push(name);
    }
    return { ...HEALTHY, namespaces: namespaces.sort() };
  } catch (error) {
    if (!(error instanceof NotVisible)) return failureOfError(error, client.connection);
    return { reason: 'Forbidden', message: 'The credential may not read namespaces' };
  }
}

/** `timeoutMs` is for each request. A large cluster takes many, so give this a client of its own. */
export async function takeInventory(
  client: Requester,
  timeoutMs: number,
): Promise<Outcome<{ inventory: Inventory }>> {
  const { connection } = client;
  try {
    const source = { client, timeoutMs };
    const identity = await readIdentity(source).catch(nullIfNotVisible);
    const nodes = await countNodes(source).catch(nullIfNotVisible);
    const ingressClasses = await listIngressClasses(source).catch(nullIfNotVisible);
    return { ...HEALTHY, inventory: { identity, ...(nodes ?? NO_NODES), ingressClasses } };
  } catch (error) {
    return failureOfError(error, connection);
  }
}
