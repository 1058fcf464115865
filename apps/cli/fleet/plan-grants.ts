import { z } from 'zod';
import { differences, type RollcallClient } from '#client';
import { defaultGrantTerms, type Grant, type GrantRequest, grantRequestSchema } from '#contract';
import { type Change, type Planner, plannerByName } from './change.ts';
import type { FleetDocument } from './fleet-document.ts';

/** A key with no value is an error here, since a blank `scope` or `namespaces` would mean all. */
export const grantEntriesSchema = z.array(grantRequestSchema);

const termsOf = ({ name, created, ...terms }: Grant): object => terms;

async function planEntry(
  client: RollcallClient,
  request: GrantRequest,
  before: Grant | undefined,
): Promise<Change> {
  const { name, ...given } = request;
  const terms = { ...defaultGrantTerms, ...given, scope: given.scope?.trim() ?? '' };
  const found = differences(before ? termsOf(before) : defaultGrantTerms, terms);
  // An entry that has expired is passed over, so that an old file still applies.
  const isOver = terms.expires !== null && Date.parse(terms.expires) <= Date.now();
  if (before ? found.length === 0 : isOver)
    return { kind: 'grant', name, action: 'none', differences: [] };
  const save = (query?: { dryRun: 'true' }): Promise<Grant> =>
    before
      ? client.call('updateGrant', { name, body: terms, query })
      : client.call('createGrant', { body: request, query });
  await save({ dryRun: 'true' });
  return {
    kind: 'grant',
    name,
    action: before ? 'update' : 'create',
    differences: found,
    commit: () => save(),
  };
}

export function grantPlanner(document: FleetDocument, entries: GrantRequest[]): Planner {
  return plannerByName(document.locate('grants', entries), {
    kind: 'grant',
    list: async (client) => (await client.call('listGrants', {})).grants,
    plan: (client, { entry }, before) => planEntry(client, entry, before),
    clustersOf: ({ scope }) => scope,
    remove: (client, name) => client.call('removeGrant', { name }),
  });
}
