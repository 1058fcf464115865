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

const MAX_CACHED_BYTES = 4 * 2 ** 20;

/** An org's grants, by the users and the groups that they name. */
export class GrantIndex {
  readonly #byUser: Map<string, { rights: Rights }[]>;
  readonly #byGroup: Map<string, { rights: Rights }[]>;
  readonly #held = new LRUCache<string, { held: Rights[]; until: number }>({
    maxSize: MAX_CACHED_BYTES,
    sizeCalculation: ({ held }, key) => 256 + key.length + 8 * held.length,
  });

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

  /**
   * A person's base rights, and then those of the grants that name them and have not expired. It
   * is the same array each time, for as long as it is right.
   */
  heldBy(
    base: Rights,
    { username, groups }: { username: string; groups: string[] },
    now: number,
  ): Rights[] {
    const key = JSON.stringify([base.role, base.gateway, username, groups]);
    const known = this.#held.get(key);
    if (known && now < known.until) return known.held;
    const named = [this.#byUser.get(username), ...groups.map((group) => this.#byGroup.get(group))];
    const endOf = ({ until }: Rights): number => until?.getTime() ?? Infinity;
    const grants = new Set(named.flatMap((members) => members?.map(({ rights }) => rights) ?? []));
    const held = [base, ...[...grants].filter((rights) => now < endOf(rights))];
    this.#held.set(key, { held, until: Math.min(...held.map(endOf)) });
    return held;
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
