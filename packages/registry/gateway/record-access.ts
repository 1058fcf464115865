import { LRUCache } from 'lru-cache';
import type { Access } from '#contract';
import { positionAt, readEntries } from '#events';
import { batched } from '../batched.ts';
import { about, type ClusterState } from '../clusters/cluster-state.ts';
import { type Draft, parseEntry } from '../events.ts';
import { groupBy } from '../group-by.ts';
import type { Registry } from '../registry.ts';
import { type Author, write, type Writer } from '../write.ts';
import { type GatewayRequest, onlyReads } from './rules.ts';

const HOUR_MS = 3_600_000;
const LONGEST_TEXT = 512;

function draftOf(cluster: ClusterState, access: Access['access'], request: GatewayRequest): Draft {
  const [path = '', namespace, resource, name, subresource] = (
    ['path', 'namespace', 'resource', 'name', 'subresource'] as const
  ).map((key) => request[key]?.slice(0, LONGEST_TEXT).toWellFormed());
  const data = { access, method: request.method, path, namespace, resource, name, subresource };
  return { type: 'ClusterAccessed', ...about(cluster), data };
}

const append = batched(async (registry, all: readonly { author: Author; draft: Draft }[]) => {
  for (const [first, ...more] of groupBy(
    all,
    ({ author }) => `${author.org} ${author.actor}`,
  ).values()) {
    if (first)
      await write(registry, first.author, (writer) =>
        writer.append([first, ...more].map(({ draft }) => draft)),
      );
  }
  return all.map(() => undefined);
});

async function readThisHour(
  { tx, org, time }: Writer,
  actor: string,
  cluster: ClusterState,
): Promise<boolean> {
  const after = await positionAt(tx, org, new Date(Math.floor(+time / HOUR_MS) * HOUR_MS - 1));
  const entries = await readEntries(tx, org, {
    after,
    actor,
    subject: cluster.name,
    topic: 'read',
  });
  return entries.map(parseEntry).some((event) => 'uid' in event && event.uid === cluster.uid);
}

export type RecordAccess = (
  author: Author,
  cluster: ClusterState,
  request: GatewayRequest,
) => Promise<void>;

/**
 * Returns the step that precedes each request through the gateway, so that none goes unrecorded.
 * Reads make one event per actor, cluster and hour of the clock, across all replicas.
 */
export function accessRecorder(registry: Registry): RecordAccess {
  const reads = new LRUCache<string, Promise<void>>({ max: 100_000 });
  return (author, cluster, request) => {
    if (!onlyReads(request))
      return append(registry, { author, draft: draftOf(cluster, 'write', request) });

    const key = `${Math.floor(registry.clock.now() / HOUR_MS)} ${cluster.uid} ${author.actor}`;
    let recorded = reads.get(key);
    if (!recorded) {
      recorded = write(registry, author, async (writer) => {
        if (!(await readThisHour(writer, author.actor, cluster)))
          await writer.append([draftOf(cluster, 'read', request)]);
      });
      reads.set(key, recorded);
      recorded.catch(() => reads.delete(key));
    }
    return recorded;
  };
}
