import { isDeepStrictEqual } from 'node:util';
import { type NewToken, type Org, type OrgRequest, RollcallError } from '#contract';
import { createLog } from '#events';
import { type AddressPolicy, cidrContains } from '#outbound';
import type { Store } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import { lockLog, write } from '../store/write.ts';
import type { WithPolicy } from './operator-policy.ts';
import type { Principal } from './principal.ts';
import { issueToken, withdrawToken } from './tokens.ts';

export const DEFAULT_ORG = 'default';

const FIRST_TOKEN = { name: 'admin', role: 'admin', gateway: 'write' } as const;

async function readOrgs(parts: WithPolicy, db: Db, name?: string): Promise<Org[]> {
  const rows = await db
    .selectFrom('log_heads')
    .leftJoin('org_ranges', 'org_ranges.org', 'log_heads.org')
    .select(['log_heads.org', 'created', 'cidrs'])
    .$if(name !== undefined, (query) => query.where('log_heads.org', '=', name ?? ''))
    .orderBy('log_heads.org')
    .execute();
  return rows.map(({ org, created, cidrs }) => ({
    name: org,
    created: created.toISOString(),
    allowedCidrs: org === DEFAULT_ORG ? [...parts.policy.allowedCidrs] : (cidrs ?? []),
  }));
}

export const listOrgs = (parts: Pick<Store, 'db'> & WithPolicy): Promise<Org[]> =>
  readOrgs(parts, parts.db);

async function getOrg(parts: WithPolicy, db: Db, name: string): Promise<Org> {
  const [org] = await readOrgs(parts, db, name);
  if (!org)
    throw new RollcallError('not_found', `No org is named ${name}. List orgs to see the names.`);
  return org;
}

/** What an org may dial: its grants, cut down to what the operator allows today. */
export async function policyFor(
  parts: Pick<Store, 'db'> & WithPolicy,
  org: string,
): Promise<AddressPolicy> {
  if (org === DEFAULT_ORG) return parts.policy;
  return policyWith(parts, org, (await getOrg(parts, parts.db, org)).allowedCidrs);
}

/** The same, for a caller that has read the org's grants. */
export function policyWith(parts: WithPolicy, org: string, granted: string[]): AddressPolicy {
  if (org === DEFAULT_ORG) return parts.policy;
  const allowedCidrs = parts.policy.allowedCidrs.flatMap((allowed) =>
    granted.some((grant) => cidrContains(grant, allowed))
      ? [allowed]
      : granted.filter((grant) => cidrContains(allowed, grant)),
  );
  return { ...parts.policy, allowedCidrs };
}

function checkGrants({ policy }: WithPolicy, cidrs: string[]): void {
  const outside = cidrs.find(
    (cidr) => !policy.allowedCidrs.some((allowed) => cidrContains(allowed, cidr)),
  );
  if (outside === undefined) return;
  throw new RollcallError(
    'invalid_request',
    `allowedCidrs: ${outside} lies outside ROLLCALL_ALLOWED_CIDRS. Widen that setting first.`,
  );
}

export async function createOrg(
  parts: Store & WithPolicy,
  { actor }: Principal,
  { name, allowedCidrs }: OrgRequest,
): Promise<Org & { token: string }> {
  checkGrants(parts, allowedCidrs);
  return parts.db.transaction().execute(async (tx) => {
    if (!(await createLog(tx, name))) {
      throw new RollcallError('conflict', `An org named ${name} exists. Pick another name.`);
    }
    const writer = await lockLog(parts, tx, { org: name, actor });
    await writer.append([{ type: 'OrgCreated', data: { allowedCidrs } }]);
    const { token } = await issueToken(writer, FIRST_TOKEN);
    return { ...(await getOrg(parts, tx, name)), token };
  });
}

/** Sets the address ranges that an org may dial. With undefined, it only returns the org. */
export async function grantRanges(
  parts: Store & WithPolicy,
  { actor }: Principal,
  name: string,
  allowedCidrs: string[] | undefined,
): Promise<Org> {
  const org = await getOrg(parts, parts.db, name);
  if (allowedCidrs === undefined) return org;
  if (name === DEFAULT_ORG) {
    throw new RollcallError(
      'conflict',
      'Org default has every range in ROLLCALL_ALLOWED_CIDRS. Change that setting instead.',
    );
  }
  checkGrants(parts, allowedCidrs);
  return write(parts, { org: name, actor }, async (writer) => {
    const previous = { allowedCidrs: (await getOrg(parts, writer.tx, name)).allowedCidrs };
    if (!isDeepStrictEqual(allowedCidrs, previous.allowedCidrs)) {
      await writer.append([{ type: 'OrgUpdated', data: { allowedCidrs, previous } }]);
    }
    return { ...org, allowedCidrs };
  });
}

export async function replaceFirstToken(
  parts: Store & WithPolicy,
  { actor }: Principal,
  org: string,
): Promise<NewToken> {
  await getOrg(parts, parts.db, org);
  return write(parts, { org, actor }, async (writer) => {
    await withdrawToken(writer, FIRST_TOKEN.name);
    return issueToken(writer, FIRST_TOKEN);
  });
}
