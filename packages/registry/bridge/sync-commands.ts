import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  parseInput,
  RollcallError,
  type Sync,
  type SyncPatch,
  type SyncRequest,
  syncRequestSchema,
  type SyncState,
} from '#contract';
import { ownerFor } from '#syncer';
import { checkSelectorInScope } from '../access/confine.ts';
import type { Principal } from '../access/principal.ts';
import { loadCluster } from '../clusters/projection.ts';
import { mergePatch } from '../store/merge-patch.ts';
import type { Store } from '../store/parts.ts';
import { type Author, write, writeDryRun } from '../store/write.ts';
import { checkNew, requireReadable } from './admission.ts';
import { checkSyncControl, checkTargets } from './escalation.ts';
import { getSync, readBridges, requireBridge } from './queries.ts';

/**
 * The label on a sync's copies. It ignores the target selector, so a sync that is created again
 * takes over the copies that it left. A sync that is changed keeps its first one.
 */
export const ownerOf = (
  org: string,
  { owner, name, resource, source, target }: SyncState,
): string => owner ?? ownerFor(org, name, resource.kind, source, target.namespace);

/** What a sync cannot change in place, because it would lose track of its copies. */
const placeOfCopies = ({ resource, source, target }: SyncRequest): unknown[] => [
  resource.apiVersion.replace(/[^/]*$/, ''),
  resource.kind,
  target.namespace ?? source.namespace,
];

export function createSync(
  parts: Store,
  author: Principal,
  request: SyncRequest,
  { dryRun = false } = {},
): Promise<Sync> {
  return (dryRun ? writeDryRun : write)(parts, author, async (writer) => {
    await checkNew(writer, 'sync', request.name);
    checkSyncControl(author, request, await requireReadable(writer, request.source));
    await writer.append([{ type: 'SyncCreated', data: { ...request, uid: randomUUID() } }]);
    return getSync({ ...parts, db: writer.tx }, author.org, request.name);
  });
}

export function updateSync(
  parts: Store,
  author: Principal,
  name: string,
  patch: SyncPatch,
  { dryRun = false } = {},
): Promise<Sync> {
  const { org } = author;
  return (dryRun ? writeDryRun : write)(parts, author, async (writer) => {
    const { state: previous, pruning } = await requireBridge(writer.tx, org, 'sync', name);
    const { uid, owner, ...before } = previous;
    const after = parseInput(syncRequestSchema, mergePatch(before, patch), 'patch');
    const origin = await loadCluster(writer.tx, org, before.source.cluster);
    if (origin) checkSyncControl(author, before, origin);
    else checkTargets(author, before);
    checkSyncControl(author, after, await requireReadable(writer, after.source));
    if (pruning)
      throw new RollcallError('conflict', `${name} is being removed. Wait until it is gone.`);
    if (!isDeepStrictEqual(placeOfCopies(before), placeOfCopies(after))) {
      throw new RollcallError(
        'conflict',
        "A sync cannot change its type of object or its copies' namespace. Create another, and prune this one.",
      );
    }
    if (!isDeepStrictEqual(before, after)) {
      const data = { ...after, uid, owner: owner ?? ownerOf(org, previous), previous };
      await writer.append([{ type: 'SyncUpdated', data }]);
    }
    return getSync({ ...parts, db: writer.tx }, org, name);
  });
}

/** With `prune`, a bridge removes it once the copies are gone. `uid` guards against a namesake. */
export function removeSync(
  parts: Store,
  author: Author | Principal,
  name: string,
  { prune = false, uid }: { prune?: boolean; uid?: string },
): Promise<boolean> {
  return write(parts, author, async (writer) => {
    const [sync] = await readBridges(writer.tx, { org: writer.org, kind: 'sync', name });
    if (!sync || sync.state.uid !== (uid ?? sync.state.uid)) return false;
    if ('scope' in author) {
      checkSelectorInScope(
        author,
        sync.state.target.selector,
        `the sync ${name}`,
        'target.selector',
      );
      if (prune) checkTargets(author, sync.state);
    }
    const data = { name, uid: sync.state.uid };
    if (!prune) await writer.append([{ type: 'SyncDeleted', data }]);
    else if (!sync.pruning) await writer.append([{ type: 'SyncPruneRequested', data }]);
    return true;
  });
}
