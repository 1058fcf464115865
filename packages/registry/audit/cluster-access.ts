import {
  type AccessEntry,
  type AsOf,
  type ClusterAccess,
  commonNamespaces,
  type EventOf,
  type LoggedCluster,
  RollcallError,
  type RollcallEvent,
} from '#contract';
import { readEntries, scanEntries } from '#events';
import { entriesOfOrg, mappingAt } from '../access/mapping.ts';
import { DEFAULT_ORG } from '../access/orgs.ts';
import { grantEvents } from '../access/projection.ts';
import {
  inScope,
  reaches,
  reachOf,
  type Rights,
  rightsOfGrant,
  unlimited,
} from '../access/rights.ts';
import { rightsOfToken } from '../access/tokens.ts';
import { fleetAt, resolveAsOf } from '../clusters/as-of.ts';
import { requireCluster } from '../clusters/queries.ts';
import { parseEntry } from '../store/events.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import { readInSnapshot } from '../store/snapshot.ts';
import type { Db } from '../store/tables.ts';

/** Some rights, and who holds them. */
type Holder = Pick<AccessEntry, 'kind' | 'name'> &
  Partial<Pick<AccessEntry, 'users' | 'groups' | 'reason' | 'givenBy'>> & { rights: Rights };

type Giving = EventOf<'TokenCreated' | 'GrantCreated' | 'GrantUpdated'>;

function holderIn(event: Giving): Holder {
  const { actor, actorName, position, time } = event;
  const common = { name: event.data.name, givenBy: { actor, actorName, position } };
  if (event.type === 'TokenCreated')
    return { kind: 'token', ...common, rights: rightsOfToken(event.data) };
  const { users, groups, reason } = event.data;
  return {
    kind: 'grant',
    ...common,
    users,
    groups,
    reason,
    rights: rightsOfGrant({ ...event.data, created: time }),
  };
}

/** The grants and then the tokens that existed at a position, by name. */
async function holdersAt(db: Db, org: string, position: number): Promise<Holder[]> {
  const holders = new Map<string, Holder>();
  function apply(event: RollcallEvent): void {
    if (event.type === 'TokenCreated') holders.set(`token ${event.data.name}`, holderIn(event));
    else if (event.type === 'TokenRevoked') holders.delete(`token ${event.data.name}`);
    else if (event.type === 'GrantDeleted') holders.delete(`grant ${event.data.name}`);
    else if (event.type === 'GrantCreated' || event.type === 'GrantUpdated')
      holders.set(`grant ${event.data.name}`, holderIn(event));
  }
  const types = ['TokenCreated', 'TokenRevoked', ...grantEvents];
  for await (const page of scanEntries(db, org, { types, before: position + 1 }))
    page.map(parseEntry).forEach(apply);
  return [...holders].sort(([one], [other]) => (one < other ? -1 : 1)).map(([, holder]) => holder);
}

/** What a holder may do with a cluster. Empty if it may only read the registry's entry. */
function entriesFor(
  { rights, ...holder }: Holder,
  cluster: LoggedCluster,
  time: Date,
): AccessEntry[] {
  if ((rights.until && rights.until <= time) || !inScope(rights, cluster.labels)) return [];
  const namespaces = reaches(rights, cluster.labels)
    ? commonNamespaces(rights.namespaces, cluster.namespaces)
    : undefined;
  const gateway = namespaces ? rights.gateway : 'none';
  if (rights.role === 'viewer' && gateway === 'none') return [];
  const entry = {
    role: rights.role,
    gateway,
    scope: namespaces ? reachOf(rights) : rights.scope,
    namespaces: namespaces ?? [],
    kubernetesGroups: cluster.impersonate && gateway !== 'none' ? rights.kubernetesGroups : [],
    expires: rights.until?.toISOString() ?? null,
  };
  const { kind, name, users = [], groups = [], reason = '', givenBy = null } = holder;
  return [{ kind, name, users, groups, ...entry, reason, givenBy }];
}

async function timeOf(db: Db, org: string, asOf: AsOf): Promise<Date> {
  if (typeof asOf === 'string') return new Date(asOf);
  const [entry] = await readEntries(db, org, { after: asOf - 1, limit: 1 });
  return new Date(entry ? parseEntry(entry).time : 0);
}

/** Who may change or enter a cluster, now or at a past moment. */
export function clusterAccess(
  parts: Store & WithSettings,
  org: string,
  name: string,
  asOf?: AsOf,
): Promise<ClusterAccess> {
  return readInSnapshot(parts, org, async (db, head) => {
    const isNow = asOf === undefined;
    const position = isNow ? head : await resolveAsOf(db, org, asOf);
    const cluster = isNow
      ? await requireCluster(db, org, name)
      : (await fleetAt(db, org, position, [name])).get(name);
    if (!cluster)
      throw new RollcallError(
        'not_found',
        `No cluster was named ${name} then. Its events show when one was.`,
      );
    const time = isNow ? new Date(parts.clock.now()) : await timeOf(db, org, asOf);
    const mapping = isNow ? (parts.settings.oidcMapping ?? []) : await mappingAt(db, time);

    const root: Holder = { kind: 'root', name: 'root', rights: unlimited('admin', 'write') };
    const mapped = entriesOfOrg(mapping ?? [], org).map(({ value, role, gateway }): Holder => ({
      kind: 'mapping',
      name: value,
      groups: [value],
      rights: unlimited(role, gateway),
    }));
    const holders = [
      ...(org === DEFAULT_ORG ? [root] : []),
      ...mapped,
      ...(await holdersAt(db, org, position)),
    ];
    return {
      cluster: name,
      time: time.toISOString(),
      impersonate: cluster.impersonate ?? false,
      mappingKnown: mapping !== undefined,
      access: holders.flatMap((holder) => entriesFor(holder, cluster, time)),
    };
  });
}
