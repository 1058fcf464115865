import { z } from 'zod';
import { describeImportPlan, differences, type RollcallClient } from '#client';
import {
  RollcallError,
  type Source,
  sourcePatchSchema,
  type SourceRequest,
  sourceRequestSchema,
  type Sync,
  syncPatchSchema,
  type SyncRequest,
  syncRequestSchema,
  toSourceRequest,
  withoutBlankFields,
} from '#contract';
import { patchBetween } from '../merge-patch.ts';
import { type Change, type Planner, plannerByName } from './change.ts';
import { flagSchema } from './entry-values.ts';
import type { FleetDocument } from './fleet-document.ts';

// A key with no value is an error in both, since a blank selector or namespace would mean all.
export const sourceEntriesSchema = z.array(
  z
    .looseObject({ impersonate: flagSchema.optional() })
    .transform((entry): unknown => entry)
    .pipe(sourceRequestSchema),
);
export const syncEntriesSchema = z.array(syncRequestSchema);

export const toSyncRequest = ({ name, resource, source, target }: Sync): SyncRequest => ({
  name,
  resource,
  source,
  target,
});

/** A sync that is deleting its copies is as good as gone. */
export const listStandingSyncs = async (client: RollcallClient): Promise<Sync[]> =>
  (await client.call('listSyncs', {})).syncs.filter(({ status }) => status.state !== 'pruning');

type Save<Saved> = (query?: { dryRun: 'true' }) => Promise<Saved>;

/** Tries a change, unless it reads from a cluster that the same file has yet to register. */
const tryOut = <Saved>(save: Save<Saved>, isHubInFile: boolean): Promise<Saved | undefined> =>
  save({ dryRun: 'true' }).catch((error: unknown) => {
    if (isHubInFile && error instanceof RollcallError && error.code === 'not_found')
      return undefined;
    throw error;
  });

function changeOf(
  kind: string,
  before: object | undefined,
  { name, ...after }: { name: string },
): Change {
  const found = differences({ ...before, name: undefined }, after);
  if (found.length === 0) return { kind, name, action: 'none', differences: [] };
  return { kind, name, action: before ? 'update' : 'create', differences: found };
}

async function planSource(
  client: RollcallClient,
  entry: SourceRequest,
  stored: Source | undefined,
  clusters: Set<string>,
): Promise<Change> {
  const wanted = withoutBlankFields(entry);
  const { name, kind } = wanted;
  const before = stored && toSourceRequest(stored);
  if (before && before.kind !== kind)
    throw new Error(`It is of the kind ${before.kind}. Give the ${kind} one another name.`);
  const change = changeOf('source', before, wanted);
  if (change.action === 'none') return change;

  const save: Save<Source> = (query) => {
    if (!before) return client.call('createSource', { body: entry, query });
    const body = sourcePatchSchema.strip().parse(patchBetween(before, wanted));
    return client.call('updateSource', { name, body, query });
  };
  const { plan = [], status } = (await tryOut(save, clusters.has(entry.cluster ?? ''))) ?? {};
  const outlook =
    status?.state === 'failing'
      ? `Its list fails. ${status.message}`
      : `${describeImportPlan(plan)}.`;
  return { ...change, note: status && outlook, commit: () => save() };
}

async function planSync(
  client: RollcallClient,
  entry: SyncRequest,
  stored: Sync | undefined,
  clusters: Set<string>,
): Promise<Change> {
  const before = stored && toSyncRequest(stored);
  const change = changeOf('sync', before, entry);
  if (change.action === 'none') return change;

  const save: Save<Sync> = (query) => {
    if (!before) return client.call('createSync', { body: entry, query });
    const body = syncPatchSchema.strip().parse(patchBetween(before, entry));
    return client.call('updateSync', { name: entry.name, body, query });
  };
  await tryOut(save, clusters.has(entry.source.cluster));
  return { ...change, commit: () => save() };
}

/** `clusters` are the names in the file's own section. */
export const sourcePlanner = (
  document: FleetDocument,
  entries: SourceRequest[],
  clusters: Set<string>,
): Planner =>
  plannerByName(document.locate('sources', entries), {
    kind: 'source',
    list: async (client) => (await client.call('listSources', {})).sources,
    plan: (client, { entry }, before) => planSource(client, entry, before, clusters),
    clustersOf: () => '',
    remove: (client, name) => client.call('removeSource', { name }),
  });

export const syncPlanner = (
  document: FleetDocument,
  entries: SyncRequest[],
  clusters: Set<string>,
): Planner =>
  plannerByName(document.locate('syncs', entries), {
    kind: 'sync',
    list: listStandingSyncs,
    plan: (client, { entry }, before) => planSync(client, entry, before, clusters),
    clustersOf: ({ target }) => target.selector,
    remove: (client, name) => client.call('removeSync', { name }),
  });
