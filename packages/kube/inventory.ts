import type { CoreV1Api, NetworkingV1Api, V1ListMeta } from '@kubernetes/client-node';
import { cleanText } from './clean-text.ts';
import type { ClusterClient } from './cluster-client.ts';
import type { Connection } from './connection.ts';
import { FailureError, failureOfError, HEALTHY, type Outcome } from './outcome.ts';
import { NotVisible, typedClients } from './typed-clients.ts';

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
const MAX_PAGES = 400;
const MAX_INGRESS_CLASSES = 100;
const MAX_NAME_LENGTH = 253;
/** Counts fit a PostgreSQL integer. */
const MAX_COUNT = 2 ** 31 - 1;
const SUFFIXES: Record<string, number> = { m: 1e-3, k: 1e3, M: 1e6, Ki: 2 ** 10, Mi: 2 ** 20 };
const NO_NODES = { nodes: null, nvidiaGpu: null, amdGpu: null };

const unexpected = (message: string) => new FailureError({ reason: 'UnexpectedResponse', message });

/** Kubernetes writes a quantity in its shortest form: 1000 time-sliced GPUs are "1k". */
function addQuantity(total: number, quantity = ''): number {
  const [, digits = '0', suffix = ''] = /^(\d{1,10}(?:e\d)?)([mkM]|[KM]i)?$/.exec(quantity) ?? [];
  return Math.min(total + Math.floor(Number(digits) * (SUFFIXES[suffix] ?? 1)), MAX_COUNT);
}

/** Holds one page at a time, and ends even if the server's pages do not. */
async function* itemsOf<T>(
  list: (from?: string) => Promise<{ items: T[]; metadata?: V1ListMeta }>,
): AsyncGenerator<T> {
  let from: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const { items, metadata } = await list(from);
    if (!Array.isArray(items)) throw unexpected('The cluster answered a list with no items');
    yield* items;
    if (!metadata?._continue) return;
    if (metadata._continue === from) break;
    from = metadata._continue;
  }
  throw unexpected('The cluster answered a list whose pages do not end');
}

async function countNodes(core: CoreV1Api) {
  const count = { nodes: 0, nvidiaGpu: 0, amdGpu: 0 };
  const nodes = itemsOf((_continue) => core.listNode({ limit: NODES_PER_PAGE, _continue }));
  for await (const { status } of nodes) {
    count.nodes += 1;
    count.nvidiaGpu = addQuantity(count.nvidiaGpu, status?.allocatable?.['nvidia.com/gpu']);
    count.amdGpu = addQuantity(count.amdGpu, status?.allocatable?.['amd.com/gpu']);
  }
  return count;
}

async function readIdentity(core: CoreV1Api, connection: Connection) {
  const { metadata } = await core.readNamespace({ name: 'kube-system' });
  return cleanText(metadata?.uid ?? '', connection, MAX_NAME_LENGTH) || null;
}

async function listIngressClasses(networking: NetworkingV1Api, connection: Connection) {
  const names: string[] = [];
  const classes = itemsOf((_continue) =>
    networking.listIngressClass({ limit: MAX_INGRESS_CLASSES, _continue }),
  );
  for await (const { metadata } of classes) {
    names.push(cleanText(metadata?.name ?? '', connection, MAX_NAME_LENGTH));
    if (names.length === MAX_INGRESS_CLASSES) break;
  }
  return names.filter(Boolean).sort();
}

function nullIfNotVisible(error: unknown): null {
  if (error instanceof NotVisible) return null;
  throw error;
}

async function allNamespaces(core: CoreV1Api, connection: Connection): Promise<string[]> {
  const names: string[] = [];
  for await (const { metadata } of itemsOf((_continue) =>
    core.listNamespace({ limit: NAMESPACES_PER_PAGE, _continue }),
  )) {
    const name = metadata?.name ?? '';
    if (/^[a-z\d-]{1,63}$/.test(name) && name !== connection.token) names.push(name);
  }
  return names;
}

/** The cluster's namespaces, or those of `only` that it has. A `trusted` one need not be readable. */
export async function listNamespaces(
  client: ClusterClient,
  timeoutMs: number,
  only?: { names: string[]; trusted: boolean },
): Promise<Outcome<{ namespaces: string[] }>> {
  try {
    const { core } = await typedClients(client, timeoutMs);
    const namespaces = only ? [] : await allNamespaces(core, client.connection);
    for (const name of only?.names ?? []) {
      const found = await core.readNamespace({ name }).catch((error: unknown) => {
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
  client: ClusterClient,
  timeoutMs: number,
): Promise<Outcome<{ inventory: Inventory }>> {
  const { connection } = client;
  try {
    const { core, networking } = await typedClients(client, timeoutMs);
    const identity = await readIdentity(core, connection).catch(nullIfNotVisible);
    const nodes = await countNodes(core).catch(nullIfNotVisible);
    const ingressClasses = await listIngressClasses(networking, connection).catch(nullIfNotVisible);
    return { ...HEALTHY, inventory: { identity, ...(nodes ?? NO_NODES), ingressClasses } };
  } catch (error) {
    return failureOfError(error, connection);
  }
}
