import { differences, type RollcallClient } from '#client';
import {
  type CheckRequest,
  checkRequestSchema,
  type CustomCheck,
  defaultCheckRules,
} from '#contract';
import { type Change, type Planner, plannerByName } from './change.ts';
import { entriesOf } from './entry-values.ts';
import type { FleetDocument } from './fleet-document.ts';

export const checkEntriesSchema = entriesOf(checkRequestSchema);

const managedPart = ({ selector, severity, resource, healthy }: CustomCheck): object => ({
  selector,
  severity,
  resource,
  healthy,
});

async function planEntry(
  client: RollcallClient,
  request: CheckRequest,
  before: CustomCheck | undefined,
): Promise<Change> {
  const { name, ...given } = request;
  const unchanged: Change = { kind: 'check', name, action: 'none', differences: [] };
  if (before && differences(managedPart(before), { ...defaultCheckRules, ...given }).length === 0)
    return unchanged;
  const save = (query?: { dryRun: 'true' }): Promise<CustomCheck> =>
    before
      ? client.call('updateCheck', { name, body: { ...defaultCheckRules, ...given }, query })
      : client.call('createCheck', { body: request, query });
  const after = await save({ dryRun: 'true' });
  const found = differences(before ? managedPart(before) : defaultCheckRules, managedPart(after));
  if (found.length === 0) return unchanged;
  const action = before ? 'update' : 'create';
  return { kind: 'check', name, action, differences: found, commit: () => save() };
}

export function checkPlanner(document: FleetDocument, entries: CheckRequest[]): Planner {
  return plannerByName(document.locate('checks', entries), {
    kind: 'check',
    list: async (client) => (await client.call('listChecks', {})).checks,
    plan: (client, { entry }, before) => planEntry(client, entry, before),
    clustersOf: ({ selector }) => selector,
    remove: (client, name) => client.call('removeCheck', { name }),
  });
}
