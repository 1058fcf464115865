import { z } from 'zod';
import { describeIssue } from '#contract';
import { isRecord } from '../terminal/differences.ts';
import type { Planner } from './change.ts';
import { clusterEntriesSchema, resolveClusters } from './cluster-entries.ts';
import { FleetDocument } from './fleet-document.ts';
import { clusterPlanner } from './plan-clusters.ts';

const fleetSchema = z.strictObject(
  { clusters: clusterEntriesSchema },
  {
    error: ({ code }) => (code === 'invalid_type' ? 'start the file with "clusters:"' : undefined),
  },
);

/** Keys that start with `x-` are a place for YAML anchors, as in Compose files. */
const withoutExtensions = (value: unknown): unknown =>
  isRecord(value)
    ? Object.fromEntries(Object.entries(value).filter(([key]) => !key.startsWith('x-')))
    : value;

const isMissing = ({ code, input }: z.core.$ZodRawIssue): boolean =>
  code === 'invalid_type' && input == null;

/** Checks all that can be checked with no server, and returns the planner of the whole file. */
export async function readFleet(file: string): Promise<Planner> {
  const document = await FleetDocument.read(file);
  const { data, error } = fleetSchema.safeParse(withoutExtensions(document.value), {
    error: (issue) => (isMissing(issue) ? 'is missing or empty' : undefined),
  });
  for (const issue of error?.issues ?? []) {
    const unknownKey = issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
    document.report([...issue.path, ...unknownKey], describeIssue(issue));
  }
  // One planner for each section of the file.
  const planners = data
    ? [clusterPlanner(document, await resolveClusters(document, data.clusters))]
    : [];
  document.throwProblems();

  return async (client, options) => {
    const changes = await Promise.all(planners.map((plan) => plan(client, options)));
    document.throwProblems();
    return changes.flat();
  };
}
