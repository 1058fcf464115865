import type { z } from 'zod';
import { differences, type RollcallClient } from '#client';
import {
  joinSelectors,
  NO_END,
  RollcallError,
  type Silence,
  silenceFieldsSchema,
  type SilenceRequest,
  silenceRequestSchema,
} from '#contract';
import { counted } from '#terminal';
import { type Change, isOutOfScope, planEach, type Planner, removalOf } from './change.ts';
import { entriesOf, flagSchema } from './entry-values.ts';

export const silenceEntriesSchema = entriesOf(
  silenceFieldsSchema
    .extend({ maintenance: flagSchema.optional() })
    .transform((entry): z.input<typeof silenceRequestSchema> => entry)
    .pipe(silenceRequestSchema)
    .refine(({ from = '', until = NO_END }) => from < until, {
      path: ['until'],
      error: 'must lie after from',
    }),
);

/** Identifies a silence by all its fields, since it has no name. */
function keyOf(request: SilenceRequest): string {
  const { selector = '', cluster, from, until = NO_END, comment } = request;
  const { schedule, conditions, maintenance = false } = request;
  const when = [from, until, schedule?.cron, schedule?.duration, schedule?.timeZone];
  return JSON.stringify([selector, cluster, when, comment, conditions?.toSorted(), maintenance]);
}

/** The request that would have made a silence. One with no `from` started when it was created. */
export const toSilenceRequest = (silence: Silence): SilenceRequest => ({
  cluster: silence.cluster ?? undefined,
  selector: silence.selector || undefined,
  from: silence.from === silence.created ? undefined : silence.from,
  until: silence.schedule && silence.until === NO_END ? undefined : silence.until,
  schedule: silence.schedule,
  conditions: silence.conditions,
  maintenance: silence.maintenance,
  comment: silence.comment,
});

/**
 * Whether a schedule has had its last occurrence. Only the server reads cron expressions, so this
 * is also where a wrong one is refused. Rights and quotas are judged when the silence is made.
 */
async function hasRunOut(client: RollcallClient, body: SilenceRequest): Promise<boolean> {
  const refusalOf = (request: SilenceRequest): Promise<RollcallError | undefined> =>
    client.call('createSilence', { body: request, query: { dryRun: 'true' } }).then(
      () => undefined,
      (error: unknown) => {
        if (error instanceof RollcallError && error.code === 'invalid_request') return error;
        if (error instanceof RollcallError && ['forbidden', 'conflict'].includes(error.code))
          return undefined;
        throw error;
      },
    );
  if (!(await refusalOf(body))) return false;
  const mistake = await refusalOf({ ...body, until: undefined });
  if (mistake) throw mistake;
  return true;
}

/** Plans the file's silences. Expired entries are ignored, so an old file still applies. */
export function silencePlanner(entries: SilenceRequest[]): Planner {
  return async (client, { prune, caller, onRefused }) => {
    const { silences } = await client.call('listSilences', {});
    const existing = new Set(silences.map(toSilenceRequest).map(keyOf));
    const wanted = new Map(
      entries.map((body, index) => [
        keyOf(body),
        { name: body.comment, path: ['silences', index], body },
      ]),
    );

    const kind = 'silence';
    const changes = await planEach(
      { kind, stored: new Map(), onRefused },
      [...wanted.values()],
      async ({ name, body }): Promise<Change> => {
        const isOver = async (): Promise<boolean> =>
          Date.parse(body.until ?? NO_END) <= Date.now() ||
          (body.schedule !== undefined && (await hasRunOut(client, body)));
        if (existing.has(keyOf(body)) || (await isOver()))
          return { kind, name, action: 'none', differences: [] };
        async function commit(): Promise<string> {
          const { clusters } = await client.call('createSilence', { body });
          return `covers ${counted(clusters, 'cluster')}`;
        }
        const { comment, ...fields } = body;
        return { kind, name, action: 'create', differences: differences({}, fields), commit };
      },
    );
    const removals = silences
      .filter((silence) => prune && !wanted.has(keyOf(toSilenceRequest(silence))))
      .filter(
        ({ selector, scope }) => !isOutOfScope(caller, 'editor', joinSelectors(selector, scope)),
      )
      .map(({ id, comment }) =>
        removalOf('silence', comment, () => client.call('removeSilence', { name: id })),
      );
    return [...changes, ...removals];
  };
}
