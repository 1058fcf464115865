import { differences } from '#client';
import { silenceRequestSchema, type Silence, type SilenceRequest } from '#contract';
import { removalOf, type Change, type Planner } from './change.ts';
import { entriesOf } from './entry-values.ts';

export const silenceEntriesSchema = entriesOf(
  silenceRequestSchema.refine(({ from = '', until }) => from < until, {
    path: ['until'],
    error: 'must lie after from',
  }),
);

/** A silence has no name, so it is known by all that it says. */
const keyOf = ({ selector = '', cluster, from, until, comment }: SilenceRequest): string =>
  JSON.stringify([selector, cluster, from, until, comment]);

/** One that was given no start began when it was made. */
const asRequest = (silence: Silence): SilenceRequest => ({
  ...silence,
  cluster: silence.cluster ?? undefined,
  from: silence.from === silence.created ? undefined : silence.from,
});

/** An entry whose time is over needs nothing, so an old file still applies. */
export function silencePlanner(entries: SilenceRequest[]): Planner {
  return async (client, { prune }) => {
    const { silences } = await client.call('listSilences', {});
    const standing = new Set(silences.map(asRequest).map(keyOf));
    const wanted = new Map(entries.map((entry) => [keyOf(entry), entry]));

    const changes = [...wanted].map(([key, body]): Change => {
      const { comment: name, ...scope } = body;
      if (standing.has(key) || Date.parse(body.until) <= Date.now()) {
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
      .filter((silence) => prune && !wanted.has(keyOf(asRequest(silence))))
      .map(({ id, comment }) =>
        removalOf('silence', comment, () => client.call('removeSilence', { name: id })),
      );
    return [...changes, ...removals];
  };
}
