import { setMaxListeners } from 'node:events';
import pMap from 'p-map';
import { commonNamespaces, type PlannedImport, type Source } from '#contract';
import { printable } from '#kube';
import { isTooMany } from '../../bridge/removal-guard.ts';
import type { Listed, Listing } from '../../bridge/sources/entry.ts';
import { listingFor } from '../../bridge/strategies.ts';
import type { Fleet } from '../../clusters/cluster-state.ts';
import { listStates } from '../../clusters/states.ts';
import { groupBy } from '../../collections.ts';
import type { Connector } from '../../connect/connector.ts';
import type { Store, WithSettings } from '../../store/parts.ts';
import { CandidateReader } from './candidates.ts';
import { isInStep } from './import-cluster.ts';
import { planImport, type Wanted } from './plan-import.ts';

const LIST_WITHIN_MS = 25_000;
/** A credential that may list but not watch is refused only after the list. */
const WATCH_REFUSAL_MS = 200;
const COMPARED_AT_ONCE = 16;

const leftOutActions = { waiting: 'wait', skipped: 'skip', failed: 'fail' } as const;

async function listOnce(listing: Listing): Promise<Listed> {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  let deadline: NodeJS.Timeout | undefined;
  let grace: NodeJS.Timeout | undefined;
  const listed = await new Promise<Listed>((resolve) => {
    const finish = (): void => resolve(listing.current());
    deadline = setTimeout(finish, LIST_WITHIN_MS);
    listing.start(stop.signal, () => {
      // The first failure counts, because each retry's list clears it again.
      if (listing.state() === 'failed') finish();
      else if (listing.state() === 'complete') grace ??= setTimeout(finish, WATCH_REFUSAL_MS);
    });
  });
  clearTimeout(deadline);
  clearTimeout(grace);
  stop.abort();
  const message = `The list was not complete after ${LIST_WITHIN_MS / 1000}s.`;
  return listed.state === 'pending' ? { ...listed, message } : listed;
}

/**
 * Returns a function that names the cluster, registered or planned before, that a new entry seems
 * to be. A real import asks the cluster for its identity instead.
 */
function twinFinder(fleet: Fleet, leaving: string[]): (wanted: Wanted) => string | undefined {
  const gone = new Set(leaving);
  const known = groupBy<
    { name: string; namespaces: string[]; endpoint: string; caData?: string },
    string
  >(
    [...fleet.values()].filter(({ name }) => !gone.has(name)),
    ({ endpoint }) => endpoint,
  );
  return ({ name, server, caData, body: { namespaces = [] } }) => {
    const others = known.get(server) ?? [];
    const twin = others.find(
      (other) => other.caData === caData && commonNamespaces(other.namespaces, namespaces),
    );
    if (!twin) known.set(server, [...others, { name, namespaces, endpoint: server, caData }]);
    return twin?.name;
  };
}

/** A source with what it would do now. It lists the entries once, and contacts none of their clusters. */
export async function previewSource(
  parts: Store & Connector & WithSettings & { publicUrl: string },
  org: string,
  source: Source,
): Promise<Source> {
  const { states } = await listStates(parts, org, {});
  const fleet: Fleet = new Map(states.map((state) => [state.name, state]));
  const listed = await listOnce(listingFor(parts, org, source, fleet.get(source.cluster)));
  const complete = listed.state === 'complete';
  const candidates = await new CandidateReader(parts, org, source).read(listed.entries);
  const situation = { source: source.name, fleet, complete, holders: new Map<string, string>() };
  const { wanted, leftOut, missing } = planImport(candidates, situation);
  const twinOf = twinFinder(fleet, missing);

  async function describe(one: Wanted): Promise<PlannedImport> {
    const { name, server, entry, body } = one;
    const { labels, namespaces } = body;
    const row = { cluster: name, object: entry.object, server, labels, namespaces, message: '' };
    const cluster = fleet.get(name);
    if (cluster)
      return { action: (await isInStep(parts, cluster, one)) ? 'keep' : 'update', ...row };
    const twin = twinOf(one);
    if (!twin) return { action: 'import', ...row };
    return { action: 'skip', ...row, message: `It has the same server and CA as ${twin}.` };
  }

  const imported = states.filter((state) => state.source === source.name).length;
  const removal = isTooMany(missing.length, imported) ? 'Once an admin confirms.' : '';
  const plan: PlannedImport[] = [
    ...(await pMap(wanted, describe, { concurrency: COMPARED_AT_ONCE })),
    ...missing.map((cluster) => ({
      action: 'remove' as const,
      cluster,
      object: null,
      message: removal,
    })),
    ...leftOut.map(({ state, name, entry, message }) => ({
      action: leftOutActions[state],
      cluster: entry.skip ? null : name,
      object: entry.object,
      message: printable(message, 600),
    })),
  ];
  const failure = {
    state: 'failing',
    reason: 'ListFailed',
    message: printable(listed.message, 600),
  } as const;
  return {
    ...source,
    status: { state: 'ok', message: '', imported, problems: [], ...(!complete && failure) },
    plan,
  };
}
