import { isDeepStrictEqual } from 'node:util';
import {
  defaultGrantTerms,
  type Grant,
  type GrantPatch,
  type GrantRequest,
  type GrantState,
  type GrantTerms,
  RollcallError,
  selectorImplies,
  fieldError,
  nameTaken,
} from '#contract';
import { pick } from '../collections.ts';
import type { Store } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import { write, writeDryRun } from '../store/write.ts';
import { checkGives, checkNamespaces, outOfReach } from './confine.ts';
import type { Principal } from './principal.ts';
import { reachOf, rightsOfGrant } from './rights.ts';

const MAX_GRANTS = 5000;
const MAX_GRANT_BYTES = 16 * 1024;

const termKeys = Object.keys(defaultGrantTerms) as (keyof GrantTerms)[];

const selectGrants = (db: Db, org: string) =>
  db.selectFrom('grants').select(['state', 'created']).where('org', '=', org);

const toGrant = ({ state, created }: { state: GrantState; created: Date }): Grant => ({
  ...state,
  created: created.toISOString(),
});

export const listGrants = async (db: Db, org: string): Promise<Grant[]> =>
  (await selectGrants(db, org).orderBy('name').execute()).map(toGrant);

async function findGrant(db: Db, org: string, name: string): Promise<Grant | undefined> {
  const row = await selectGrants(db, org).where('name', '=', name).executeTakeFirst();
  return row && toGrant(row);
}

export async function getGrant(db: Db, org: string, name: string): Promise<Grant> {
  const grant = await findGrant(db, org, name);
  if (grant) return grant;
  throw new RollcallError('not_found', `No grant is named ${name}. List grants to see the names.`);
}

/** Null resets a field. */
function patched(before: GrantTerms & { name: string }, patch: GrantPatch): GrantState {
  const given = Object.entries({ ...before, ...patch }).filter(([, value]) => value !== null);
  const terms = pick({ ...defaultGrantTerms, ...Object.fromEntries(given) }, termKeys);
  return { name: before.name, ...terms, scope: terms.scope.trim() };
}

function checkTerms(grant: GrantState): void {
  const refuse = (detail: string): RollcallError => new RollcallError('invalid_request', detail);
  if (grant.users.length + grant.groups.length === 0)
    throw refuse('The grant is for nobody. Name users or groups.');
  if (grant.users.some((user) => user.startsWith('oidc:') || user.startsWith('token:')))
    throw fieldError(
      'users',
      'A grant is for people, named as in "rollcall whoami" but without oidc:.',
    );
  if ([...grant.users, ...grant.groups].includes('*'))
    throw refuse(
      'A grant has no wildcard. Name a group that everybody is in, or use * in ROLLCALL_OIDC_MAPPING.',
    );
  if (Buffer.byteLength(JSON.stringify(grant)) > MAX_GRANT_BYTES)
    throw refuse('A grant may hold 16 KiB as JSON. Use a group, or several grants.');
}

/** An admin changes only grants for clusters and namespaces that it reaches. */
function checkControl(principal: Principal, { name, scope, namespaces }: Grant): void {
  if (!selectorImplies(scope, reachOf(principal)))
    throw outOfReach(principal, `the grant ${name} may apply to others`);
  checkNamespaces(principal, namespaces, `the grant ${name}`);
}

export function createGrant(
  parts: Store,
  principal: Principal,
  { name, ...terms }: GrantRequest,
  { dryRun = false } = {},
): Promise<Grant> {
  const data = patched({ name, ...defaultGrantTerms }, terms);
  checkTerms(data);
  return (dryRun ? writeDryRun : write)(parts, principal, async (writer) => {
    const { tx, org, time } = writer;
    const grant = toGrant({ state: data, created: time });
    checkGives(principal, rightsOfGrant(grant));
    if (grant.expires && grant.expires <= grant.created)
      throw fieldError('expires', 'The expiry lies in the past. Give a later time.');
    if (await findGrant(tx, org, name)) throw nameTaken('grant', name);
    const last = await tx
      .selectFrom('grants')
      .select('name')
      .where('org', '=', org)
      .offset(MAX_GRANTS - 1)
      .limit(1)
      .executeTakeFirst();
    if (last)
      throw new RollcallError(
        'conflict',
        `An org may have ${MAX_GRANTS} grants. Remove expired ones first.`,
      );
    await writer.append([{ type: 'GrantCreated', data }]);
    return grant;
  });
}

export function updateGrant(
  parts: Store,
  principal: Principal,
  name: string,
  patch: GrantPatch,
  { dryRun = false } = {},
): Promise<Grant> {
  return (dryRun ? writeDryRun : write)(parts, principal, async (writer) => {
    const before = await getGrant(writer.tx, writer.org, name);
    checkControl(principal, before);
    const after = patched(before, patch);
    const changed = termKeys.filter((key) => !isDeepStrictEqual(before[key], after[key]));
    if (changed.length === 0) return before;
    const grant = { ...after, created: before.created };
    checkTerms(after);
    checkGives(principal, rightsOfGrant(grant));
    await writer.append([
      { type: 'GrantUpdated', data: { ...after, previous: pick(before, changed) } },
    ]);
    return grant;
  });
}

export function removeGrant(parts: Store, principal: Principal, name: string): Promise<boolean> {
  return write(parts, principal, async (writer) => {
    const grant = await findGrant(writer.tx, writer.org, name);
    if (!grant) return false;
    checkControl(principal, grant);
    await writer.append([{ type: 'GrantDeleted', data: { name } }]);
    return true;
  });
}
