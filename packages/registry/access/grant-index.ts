import { sql } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { Grant } from '#contract';
import { groupBy } from '../collections.ts';
import { batched } from '../store/batched.ts';
import { cacheByLogPosition } from '../store/cache-by-log-position.ts';
import type { Db } from '../store/tables.ts';
import { listGrants } from './grants.ts';
import { grantEvents } from './projection.ts';
import { type Rights, rightsOfGrant } from './rights.ts';

/** An org's grants, by the users and the groups that they name. */
export class GrantIndex {
  readonly #byUser: Map<string, { rights: Rights }[]>;
  readonly #byGroup: Map<string, { rights: Rights }[]>;

  constructor(grants: Grant[]) {
    const all = grants.map(rightsOfGrant);
    const by = (members: 'users' | 'groups') =>
      groupBy(
        all.flatMap(
          (rights) => rights.grant?.[members].map((member) => ({ member, rights })) ?? [],
        ),
        ({ member }) => member,
      );
    this.#byUser = by('users');
    this.#byGroup = by('groups');
  }

  /** The rights of the grants that name a person and have not expired. */
  rightsOf({ username, groups }: { username: string; groups: string[] }, now: number): Set<Rights> {
    const found = new Set<Rights>();
    for (const named of [
      this.#byUser.get(username),
      ...groups.map((group) => this.#byGroup.get(group)),
    ]) {
      for (const { rights } of named ?? [])
        if (!rights.until || +rights.until > now) found.add(rights);
    }
    return found;
  }
}

interface Version {
  org: string;
  position: number;
  /** The hashes of the last event of each type that changes grants. */
  version: string;
}

const findVersion = cacheByLogPosition(
  batched(async (db, orgs: readonly string[]) => {
    const { rows } = await sql<Version>`
      select org, position, (
        select coalesce(string_agg(hash, '' order by wanted), '')
        from unnest(${grantEvents}::text[]) as wanted, lateral (
          select hash, org as found_org, type from log_events
          where (org, type) <= (heads.org, wanted)
          order by org desc, type desc, position desc limit 1
        ) as last
        where found_org = heads.org and type = wanted
      ) as version
      from log_heads as heads where org = any(${orgs}::text[])`.execute(db);
    const found = new Map(rows.map((row) => [row.org, row]));
    return orgs.map((org) => found.get(org));
  }),
);

const indexes = new LRUCache<string, { version: string; index: Promise<GrantIndex> }>({
  max: 1000,
});

/**
 * An org's grants as they are now, or undefined if there is no such org. They are read again only
 * after one of them has changed, so their number costs a request nothing.
 */
export async function findGrantIndex(db: Db, org: string): Promise<GrantIndex | undefined> {
  const { version } = (await findVersion(db, org)) ?? {};
  if (version === undefined) return undefined;
  const known = indexes.get(org);
  if (known?.version === version) return known.index;
  const index = listGrants(db, org).then((grants) => new GrantIndex(grants));
  indexes.set(org, { version, index });
  index.catch(() => indexes.delete(org));
  return index;
}
