import { z } from 'zod';
import { differences, type RollcallClient } from '#client';
import {
  defaultRulesOf,
  describeIssue,
  subscriptionRequestSchema,
  subscriptionRulesSchema,
  type Subscription,
  type SubscriptionRequest,
} from '#contract';
import { messageOf } from '#terminal';
import { type Change, type Planner, plannerByName } from './change.ts';
import { entriesOf, flagSchema } from './entry-values.ts';
import type { FleetDocument, Path } from './fleet-document.ts';
import {
  dereference,
  referenceSchema,
  textOrReferenceSchema,
  type Reference,
} from './references.ts';

const entrySchema = subscriptionRequestSchema.extend({
  url: textOrReferenceSchema.optional(),
  urls: z.array(textOrReferenceSchema).optional(),
  headers: z.record(z.string(), textOrReferenceSchema).optional(),
  routingKey: referenceSchema.optional(),
  watchdog: flagSchema.optional(),
  disabled: flagSchema.optional(),
});
export const subscriptionEntriesSchema = entriesOf(entrySchema);
type Entry = z.output<typeof entrySchema>;

type Wanted = SubscriptionRequest & { path: Path };

/** Reads the files and variables that an entry refers to, and reports problems to the document. */
async function resolve(document: FleetDocument, entry: Entry, path: Path): Promise<Wanted[]> {
  const read = async (value: Reference | string): Promise<string> =>
    (await dereference(value, document.folder)).trim();
  try {
    const headers: Record<string, string> = {};
    for (const [name, value] of Object.entries(entry.headers ?? {})) {
      headers[name] = await read(value);
    }
    const { data, error } = subscriptionRequestSchema.safeParse({
      ...entry,
      // An entry that says nothing of its destination keeps all of it, headers included.
      ...((entry.headers ?? entry.url ?? entry.urls ?? entry.routingKey) && { headers }),
      ...(entry.url && { url: await read(entry.url) }),
      ...(entry.urls && { urls: await Promise.all(entry.urls.map(read)) }),
      ...(entry.routingKey && { routingKey: await read(entry.routingKey) }),
    });
    if (data) return [{ ...data, path }];
    for (const issue of error.issues)
      document.report([...path, ...issue.path], describeIssue(issue));
  } catch (error) {
    document.report(path, messageOf(error));
  }
  return [];
}

/**
 * What a fleet file decides about a subscription. The destination cannot be read back, so its
 * generation stands for it.
 */
const managedPart = (subscription: Subscription): object => ({
  ...subscriptionRulesSchema.parse(subscription),
  destination: `${subscription.kind}, generation ${subscription.generation}`,
});

async function planEntry(
  client: RollcallClient,
  { path, ...request }: Wanted,
  before: Subscription | undefined,
): Promise<Change> {
  const { name, kind, ...given } = request;
  const query = { dryRun: 'true' } as const;
  if (!before) {
    const after = await client.call('createSubscription', { body: request, query });
    return {
      kind: 'subscription',
      name,
      action: 'create',
      differences: differences(defaultRulesOf(kind), managedPart(after)),
      async commit() {
        const { secret } = await client.call('createSubscription', { body: request });
        return secret && `Its signing secret is shown only this once: ${secret}`;
      },
    };
  }
  if (before.kind !== kind) {
    throw new Error(`It is of the kind ${before.kind}. Give the ${kind} one another name.`);
  }
  // A receiver that answered 410 stays disabled, unless the entry says otherwise.
  const { disabled, ...defaults } = defaultRulesOf(kind);
  const body = { ...defaults, ...given };
  const unchanged: Change = { kind: 'subscription', name, action: 'none', differences: [] };
  // A destination cannot be read back, so an entry that has one always differs here.
  if (differences(before, { ...before, ...body }).length === 0) return unchanged;
  const after = await client.call('updateSubscription', { name, body, query });
  const found = differences(managedPart(before), managedPart(after));
  if (found.length === 0) return unchanged;
  const commit = async (): Promise<void> => {
    await client.call('updateSubscription', { name, body });
  };
  return { kind: 'subscription', name, action: 'update', differences: found, commit };
}

export async function subscriptionPlanner(
  document: FleetDocument,
  entries: Entry[],
): Promise<Planner> {
  const resolving = document
    .locate('subscriptions', entries)
    .map(({ entry, path }) => resolve(document, entry, path));
  const wanted = (await Promise.all(resolving)).flat();

  return plannerByName(wanted, {
    kind: 'subscription',
    list: async (client) => (await client.call('listSubscriptions', {})).subscriptions,
    plan: planEntry,
    clustersOf: ({ selector }) => selector,
    remove: (client, name) => client.call('removeSubscription', { name }),
  });
}
