import { z } from 'zod';
import { isRecord, type RollcallClient } from '#client';
import { describeIssue } from '#contract';
import type { Change, PlanOptions } from './change.ts';
import { clusterEntriesSchema, resolveClusters } from './cluster-entries.ts';
import { FleetDocument } from './fleet-document.ts';
import {
  sourceEntriesSchema,
  sourcePlanner,
  syncEntriesSchema,
  syncPlanner,
} from './plan-bridges.ts';
import { checkEntriesSchema, checkPlanner } from './plan-checks.ts';
import { clusterPlanner } from './plan-clusters.ts';
import { grantEntriesSchema, grantPlanner } from './plan-grants.ts';
import { silenceEntriesSchema, silencePlanner } from './plan-silences.ts';
import { subscriptionEntriesSchema, subscriptionPlanner } from './plan-subscriptions.ts';

const NO_SECTION =
  'start the file with "clusters:", "sources:", "checks:", "grants:", "subscriptions:", "silences:" or "syncs:"';

const fleetSchema = z
  .strictObject(
    {
      clusters: clusterEntriesSchema.optional(),
      sources: sourceEntriesSchema.optional(),
      checks: checkEntriesSchema.optional(),
      grants: grantEntriesSchema.optional(),
      subscriptions: subscriptionEntriesSchema.optional(),
      silences: silenceEntriesSchema.optional(),
      syncs: syncEntriesSchema.optional(),
    },
    { error: ({ code }) => (code === 'invalid_type' ? NO_SECTION : undefined) },
  )
  .refine((sections) => Object.keys(sections).length > 0, NO_SECTION);

/** Drops keys that start with `x-`, which are a place for YAML anchors, as in Compose files. */
const withoutExtensions = (value: unknown): unknown =>
  isRecord(value)
    ? Object.fromEntries(Object.entries(value).filter(([key]) => !key.startsWith('x-')))
    : value;

const isMissing = ({ code, input }: z.core.$ZodRawIssue): boolean =>
  code === 'invalid_type' && input == null;

/**
 * Compares a whole file with the server. An entry that the server refuses makes it throw or, with
 * `keepGoing`, becomes a change that has an error.
 */
type FleetPlanner = (
  client: RollcallClient,
  options: Omit<PlanOptions, 'onRefused'> & { keepGoing: boolean },
) => Promise<Change[]>;

/** Checks all that can be checked with no server. */
export async function readFleet(file: string): Promise<FleetPlanner> {
  const document = await FleetDocument.read(file);
  const { data, error } = fleetSchema.safeParse(withoutExtensions(document.value), {
    error: (issue) => (isMissing(issue) ? 'is missing or empty' : undefined),
  });
  for (const issue of error?.issues ?? []) {
    const unknownKey = issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
    document.report([...issue.path, ...unknownKey], describeIssue(issue));
  }
  // A section that the file lacks is not managed, and so not pruned.
  const { clusters, sources, checks, grants, subscriptions, silences, syncs } = data ?? {};
  const clusterNames = new Set(clusters?.map(({ name }) => name));
  const planners = [
    clusters && clusterPlanner(document, await resolveClusters(document, clusters)),
    sources && sourcePlanner(document, sources, clusterNames),
    checks && checkPlanner(document, checks),
    grants && grantPlanner(document, grants),
    subscriptions && (await subscriptionPlanner(document, subscriptions)),
    silences && silencePlanner(silences),
    syncs && syncPlanner(document, syncs, clusterNames),
  ].filter((planner) => planner !== undefined);
  document.throwProblems();

  return async (client, { keepGoing, ...options }) => {
    const refused: Change[] = [];
    const onRefused: PlanOptions['onRefused'] = (path, change) =>
      keepGoing ? refused.push(change) : document.report(path, `${change.name}: ${change.error}`);
    const changes = await Promise.all(
      planners.map((plan) => plan(client, { ...options, onRefused })),
    );
    document.throwProblems();
    return [...changes.flat(), ...refused];
  };
}
