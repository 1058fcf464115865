import type { SourceProblem } from '#contract';
import type { ClusterState, Fleet } from '../../clusters/cluster-state.ts';
import { groupBy } from '../../collections.ts';
import type { Candidate, Importable } from './candidates.ts';

/** An entry to register, or to bring its cluster in step with. */
export type Wanted = Candidate &
  Importable & {
    /** Whether its cluster was imported from another entry, which is gone. */
    isSuccessor: boolean;
  };

export type LeftOut = Candidate & { state: NonNullable<SourceProblem['state']>; message: string };

export interface ImportPlan {
  wanted: Wanted[];
  leftOut: LeftOut[];
  /** The source's clusters that no entry stands for. */
  missing: string[];
}

interface Situation {
  source: string;
  fleet: Fleet;
  /** Whether the candidates are the whole list. */
  complete: boolean;
  /** The uid of the entry that each cluster came from, where that is still known. */
  holders: Map<string, string>;
}

const serverOf = (candidate: Candidate): string | undefined =>
  'server' in candidate ? candidate.server : undefined;

const byAge = ({ entry: one }: Candidate, { entry: other }: Candidate): number =>
  one.created - other.created || (one.object < other.object ? -1 : 1);

export const AWAITS_REMOVAL = 'Waiting for the cluster that had its name to be removed.';

/** Of the entries that want one name, the one that has it, else the oldest that can be imported. */
function holderAmong(
  rivals: Candidate[],
  cluster: ClusterState | undefined,
  holder: string | undefined,
): Candidate | undefined {
  if (rivals.length === 1) return rivals[0];
  if (!cluster) return rivals.find((one) => 'body' in one && !one.entry.wait) ?? rivals[0];
  return (
    rivals.find(({ entry }) => entry.uid === holder) ??
    rivals.find((one) => serverOf(one) === cluster.endpoint) ??
    // With no holder known, choosing one might hand the name to another cluster.
    (holder === undefined ? undefined : rivals[0])
  );
}

function takenMessage({ name, source }: ClusterState, isSame: boolean): string {
  const by =
    source === null ? 'this source did not register it' : `the source ${source} registered it`;
  return isSame
    ? `It is already registered as ${name}, and ${by}. To hand it over, remove that cluster.`
    : `A cluster named ${name} exists, and ${by}. Remove or rename one, or give the source a name prefix.`;
}

/** Decides what each entry of a source gets. It does no I/O. */
export function planImport(candidates: Candidate[], situation: Situation): ImportPlan {
  const { source, fleet, complete, holders } = situation;
  const plan: ImportPlan = { wanted: [], leftOut: [], missing: [] };
  const leave = (candidate: Candidate, state: LeftOut['state'], message: string): void =>
    void plan.leftOut.push({ ...candidate, state, message });

  function planHolder(candidate: Candidate, cluster: ClusterState | undefined): void {
    const { entry, name } = candidate;
    const isSame = serverOf(candidate) === cluster?.endpoint;
    if (cluster && cluster.source !== source)
      return leave(candidate, isSame ? 'skipped' : 'failed', takenMessage(cluster, isSame));
    if (!cluster && entry.wait) return leave(candidate, 'waiting', entry.wait);
    if ('problem' in candidate) return leave(candidate, 'failed', candidate.problem);
    if (!cluster) return void plan.wanted.push({ ...candidate, isSuccessor: false });

    const holder = holders.get(name);
    const isSuccessor =
      holder === undefined ? entry.created > Date.parse(cluster.registered) : holder !== entry.uid;
    const { body } = candidate;
    const labels = { ...(entry.hasHiddenLabels && cluster.labels), ...body.labels };
    const wanted = { ...candidate, body: { ...body, labels }, isSuccessor };
    if (isSame) return void plan.wanted.push(wanted);
    if (!complete)
      return leave(candidate, 'waiting', 'Its server changes once the list is complete.');
    if (!isSuccessor) return void plan.wanted.push(wanted);
    plan.missing.push(name);
    leave(candidate, 'waiting', AWAITS_REMOVAL);
  }

  for (const one of candidates) if (one.entry.skip) leave(one, 'skipped', one.entry.skip);
  const byName = groupBy(
    candidates.filter(({ entry }) => !entry.skip).sort(byAge),
    ({ name }) => name,
  );
  for (const [name, rivals] of byName) {
    const cluster = fleet.get(name);
    const holder = holderAmong(rivals, cluster, holders.get(name));
    if (holder) planHolder(holder, cluster);
    for (const rival of rivals.filter((one) => one !== holder)) {
      const other = holder ?? rivals.find((one) => one !== rival) ?? rival;
      const isSame =
        holder && serverOf(rival) !== undefined && serverOf(rival) === serverOf(holder);
      const message = `It wants the name ${name}, as ${other.entry.object} does. Rename one, or import them with two sources that have different name prefixes.`;
      leave(rival, isSame ? 'skipped' : 'failed', message);
    }
  }
  for (const cluster of fleet.values())
    if (cluster.source === source && !byName.has(cluster.name)) plan.missing.push(cluster.name);
  return complete ? plan : { ...plan, missing: [] };
}
