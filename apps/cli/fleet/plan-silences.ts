import { differences } from '#client';
import { joinSelectors, silenceRequestSchema, type Silence, type SilenceRequest } from '#contract';
import { isOutOfScope, removalOf, type Change, type Planner } from './change.ts';
import { entriesOf } from './entry-values.ts';

export const silenceEntriesSchema = entriesOf(
  silenceRequestSchema.refine(({ from = '', until }) => from < until, {
    path: ['until'],
    error: 'must lie after from',
  }),
);

/** Identifies a silence by all its fields, since it has no name. */
const keyOf = ({ selector = '', cluster, from, until, comment }: SilenceRequest): string =>
  JSON.stringify([selector, cluster, from, until, comment]);

/** The request that would have made a silence. One with no `from` started when it was created. */
export const toSilenceRequest = (silence: Silence): SilenceRequest => ({
  cluster: silence.cluster ?? undefined,
  selector: silence.selector || undefined,
  from: silence.from === silence.created ? undefined : silence.from,
  until: silence.until,
  comment: silence.comment,
});

/** Plans the file's silences. Expired entries are ignored, so an old file still applies. */
export function silencePlanner(entries: SilenceRequest[]): Planner {
  return async (client, { prune, caller }) => {
    const { silences } = await client.call('listSilences', {});
    const existing = new Set(silences.map(toSilenceRequest).map(keyOf));
    const wanted = new Map(entries.map((entry) => [keyOf(entry), entry]));

    const changes = [...wanted].map(([key, body]): Change => {
      const { comment: name, ...scope } = body;
      if (existing.has(key) || Date.parse(body.until) <= Date.now()) {
        return { kind: 'silence', name, action: 'none', differences: [] };
      }
      const commit = async (): Promise<void> => void (await client.call('createSilence', { body }));
      return {
        kind: 'silence',
        name,
        action: 'create',
        differences: differences({}, scope),
        commit,
      };
    });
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
