// Reads which nodes are ready, in memory that does not grow with their size.
import { z } from 'zod';
import { listOf, pageSchema } from '#kube';
import { CannotJudge } from '../check.ts';
import type { Reader, ReadOptions } from '../reader.ts';
import { conditionIn, statusSchema } from '../status-conditions.ts';

const NODES = { apiVersion: 'v1', plural: 'nodes' };
/** A row of the table is a fiftieth of a whole node. */
const AS_TABLE = 'application/json;as=Table;g=meta.k8s.io;v=v1, application/json';
/** Up to this many nodes that are not ready are read one by one. For more, all nodes are read. */
const MOST_READ_SINGLY = 25;
const MAX_NODES = 50_000;
/** A node that has not become ready in this time has failed to join. */
const JOINING_MS = 10 * 60_000;
/** A node that is still there after this long is stuck. */
const LEAVING_MS = 30 * 60_000;
/** The table's ages of under 10 minutes. */
const YOUNG = /^(\d+s|\dm(\d+s)?)$/;
/** A condition that dates from this soon after the node's creation is its first. */
const FIRST_REPORT_MS = 60_000;

const LEAVING_TAINTS =
  /^(ToBeDeletedByClusterAutoscaler|karpenter\.sh\/disrupt(ed|ion)|cloud\.google\.com\/impending-node-termination|aws-node-termination-handler\/.+)$/;

const shortTextSchema = z.string().max(253).catch('');

const nodeSchema = z.object({
  metadata: z
    .object({
      name: shortTextSchema,
      creationTimestamp: z.string().nullable(),
      deletionTimestamp: z.string(),
    })
    .partial()
    .default({}),
  spec: z.object({ taints: z.array(z.object({ key: z.string() })).nullish() }).optional(),
  status: statusSchema,
});
type Node = z.infer<typeof nodeSchema>;

const listSchema = listOf(nodeSchema);
const tableSchema = pageSchema
  .extend({
    columnDefinitions: z.array(z.object({ name: z.string() })),
    rows: z.array(z.object({ cells: z.array(z.unknown()) })).nullable(),
  })
  .transform(({ metadata, columnDefinitions, rows }) => {
    const columns = ['Name', 'Status', 'Age'].map((wanted) =>
      columnDefinitions.findIndex(({ name }) => name === wanted),
    );
    const page = { metadata, ready: 0, young: [] as string[], doubtful: [] as string[] };
    for (const { cells } of rows ?? []) {
      const [name = '', status = '', age = ''] = columns.map((at) =>
        shortTextSchema.parse(cells[at]),
      );
      const isReady = /^Ready(,|$)/.test(status);
      if (isReady) page.ready += 1;
      else page.doubtful.push(name);
      if (isReady && YOUNG.test(age)) page.young.push(name);
    }
    return page;
  });
/** A proxy or an old server may answer with the whole nodes. */
const tableOrListSchema = z.union([tableSchema, listSchema]);

export interface NotReadyNode {
  name: string;
  /** `new` has not been ready since it was created. */
  state: 'failed' | 'leaving' | 'new';
  /** Until when it is not at fault, because it is being added or removed. */
  excusedUntil: number;
}

export interface Nodes {
  ready: number;
  /** The names of the ready ones that are under 10 minutes old. */
  young: string[];
  notReady: NotReadyNode[];
}

export const hasFailed = ({ excusedUntil }: NotReadyNode, now: number): boolean =>
  now > excusedUntil;

function addNode(nodes: Nodes, { metadata, spec, status }: Node): void {
  const ready = conditionIn(status, 'Ready');
  if (ready?.status === 'True') return void (nodes.ready += 1);
  const created = Date.parse(metadata.creationTimestamp ?? '');
  const leaving =
    metadata.deletionTimestamp || spec?.taints?.some(({ key }) => LEAVING_TAINTS.test(key));
  const isFirstReport =
    ready?.status === 'False' &&
    Date.parse(ready.lastTransitionTime ?? '') < created + FIRST_REPORT_MS;
  const neverReady = !ready || isFirstReport || ready.reason === 'NodeStatusNeverUpdated';
  const state = leaving ? 'leaving' : neverReady && created > 0 ? 'new' : 'failed';
  const changes = [
    ready?.lastTransitionTime,
    metadata.deletionTimestamp,
    metadata.creationTimestamp,
  ];
  const changed = Math.max(...changes.map((time) => Date.parse(time ?? '') || 0)) || Infinity;
  const excusedUntil = {
    leaving: changed + LEAVING_MS,
    new: created + JOINING_MS,
    failed: -Infinity,
  }[state];
  nodes.notReady.push({ name: metadata.name ?? '', state, excusedUntil });
}

function checkCount(count: number): void {
  if (count <= MAX_NODES) return;
  throw new CannotJudge('CheckError', `The cluster has over ${MAX_NODES} nodes.`);
}

// The inventory reads nodes on a cluster with a namespace bound too.
const listing = (options: ReadOptions): ReadOptions => ({ ...options, ignoresBound: true });

async function addWholeNodes(reader: Reader, nodes: Nodes, options: ReadOptions): Promise<void> {
  for await (const { items } of reader.pages(NODES, listSchema, listing(options))) {
    for (const node of items) addNode(nodes, node);
    checkCount(nodes.ready + nodes.notReady.length);
  }
}

export async function readNodes(reader: Reader): Promise<Nodes> {
  const nodes: Nodes = { ready: 0, young: [], notReady: [] };
  let doubtful: string[] = [];
  const query = { includeObject: 'None', limit: '500' };
  const table = listing({ query, accept: AS_TABLE, cached: true, reduced: true });
  for await (const page of reader.pages(NODES, tableOrListSchema, table)) {
    if ('items' in page) page.items.forEach((node) => addNode(nodes, node));
    else {
      nodes.ready += page.ready;
      nodes.young = nodes.young.concat(page.young);
      doubtful = doubtful.concat(page.doubtful);
    }
    checkCount(nodes.ready + nodes.notReady.length + doubtful.length);
  }

  if (doubtful.length > MOST_READ_SINGLY) {
    const all: Nodes = { ready: 0, young: nodes.young, notReady: [] };
    await addWholeNodes(reader, all, {});
    return all;
  }
  for (const name of doubtful) {
    await addWholeNodes(reader, nodes, { query: { fieldSelector: `metadata.name=${name}` } });
  }
  return nodes;
}
