import { type EventQuery, type EventType, fieldError } from '#contract';
import type { EntryFilter } from '#events';

const ACTOR_PREFIXES = ['token:', 'oidc:', 'system:'];
const SILENCE_TYPES: EventType[] = ['SilenceCreated', 'SilenceDeleted'];

/** The actors that a name can stand for. */
function actorsNamed(name: string): string[] {
  const isWhole = name === 'root' || ACTOR_PREFIXES.some((prefix) => name.startsWith(prefix));
  return isWhole ? [name] : ACTOR_PREFIXES.map((prefix) => prefix + name);
}

/** The log's filter for what a query asks about, apart from its positions and times. */
export function eventFilterOf(query: EventQuery): EntryFilter {
  const { cluster, type: types, actor, silence } = query;
  const filter: EntryFilter = {
    types,
    actors: actor === undefined ? undefined : actorsNamed(actor),
  };
  const ofSilences = (containing: string): EntryFilter => ({ types: SILENCE_TYPES, containing });
  const namingCluster = cluster && `"cluster":"${cluster}"`;
  if (query.withSilences === 'true' && !cluster)
    throw fieldError('withSilences', 'Name the cluster whose silences you want.');

  if (silence)
    return { ...filter, containing: namingCluster, anyOf: [ofSilences(`"id":"${silence}`)] };
  if (namingCluster && query.withSilences === 'true')
    return { ...filter, anyOf: [{ subject: cluster }, ofSilences(namingCluster)] };
  return { ...filter, subject: cluster };
}
