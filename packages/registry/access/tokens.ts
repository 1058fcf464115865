import { createHash, randomBytes } from 'node:crypto';
import {
  joinSelectors,
  type Limits,
  noLimits,
  selectorImplies,
  MAX_SELECTOR_LENGTH,
  type NewToken,
  type Token,
  type TokenRequest,
  fieldError,
} from '#contract';
import type { Store } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import { write, type Writer } from '../store/write.ts';
import { checkGives, checkNamespaces, outOfScope } from './confine.ts';
import type { Principal } from './principal.ts';
import type { Rights } from './rights.ts';

/** A token is 256 random bits, so a plain hash cannot be reversed by guessing. */
export const hashToken = (token: string): string =>
  createHash('sha256').update(token).digest('hex');

const selectTokens = (db: Db, org: string) =>
  db
    .selectFrom('tokens')
    .select(['name', 'role', 'gateway', 'selector', 'limits', 'created', 'expires'])
    .where('org', '=', org);

const findToken = ({ tx, org }: Writer, name: string) =>
  selectTokens(tx, org).where('name', '=', name).executeTakeFirst();

/** Events and replies name only the limits that a token has. */
export function statedLimits({
  scope,
  namespaces,
  kubernetesGroups,
}: Partial<Limits>): Partial<Limits> {
  const limits = Object.entries({ scope, namespaces, kubernetesGroups });
  return Object.fromEntries(limits.filter(([, limit]) => limit?.length));
}

export function rightsOfToken(token: Omit<Token, 'name' | 'created'>): Rights {
  const { role, gateway, selector, expires } = token;
  const until = expires === null ? null : new Date(expires);
  return { role, gateway, selector, ...noLimits, ...statedLimits(token), until };
}

export async function issueToken(writer: Writer, request: TokenRequest): Promise<NewToken> {
  const { name, role, gateway = 'none', selector = '', expires = null } = request;
  const data = { name, role, gateway, selector, ...statedLimits(request), expires };
  if (await findToken(writer, name)) {
    throw fieldError(
      'name',
      `A token named ${name} exists. Revoke it or pick another name.`,
      'conflict',
    );
  }
  const token = `rc_${randomBytes(32).toString('base64url')}`;
  await writer.append([{ type: 'TokenCreated', data }]);
  await writer.tx
    .insertInto('token_hashes')
    .values({ hash: hashToken(token), org: writer.org, name })
    .execute();
  return { ...data, created: writer.time.toISOString(), token };
}

export async function withdrawToken(writer: Writer, name: string): Promise<boolean> {
  if (!(await findToken(writer, name))) return false;
  await writer.append([{ type: 'TokenRevoked', data: { name } }]);
  await writer.tx
    .deleteFrom('token_hashes')
    .where('org', '=', writer.org)
    .where('name', '=', name)
    .execute();
  return true;
}

/** The selector of a new token: its maker's, then its own. `selectorEntered` relies on that order. */
function selectorWithin(maker: Principal, selector?: string): string {
  const joined = joinSelectors(maker.selector, selector);
  if (joined === maker.selector || joined.length <= MAX_SELECTOR_LENGTH) return joined;
  throw fieldError(
    'selector',
    `With this token's own, the selector is over ${MAX_SELECTOR_LENGTH} characters. Shorten it.`,
  );
}

/** A new token takes each limit that it does not state from its maker, and may not exceed that. */
export async function createToken(
  parts: Store,
  maker: Principal,
  request: TokenRequest,
): Promise<NewToken> {
  const { name, role, gateway = 'none', expires = maker.until?.toISOString() } = request;
  if (expires && Date.parse(expires) <= parts.clock.now()) {
    throw fieldError('expires', 'The expiry lies in the past. Give a later time.');
  }
  const token = {
    name,
    role,
    gateway,
    selector: selectorWithin(maker, request.selector),
    ...statedLimits(maker),
    ...statedLimits({ ...request, scope: request.scope?.trim() }),
    expires,
  };
  checkGives(maker, rightsOfToken({ ...token, expires: expires ?? null }));
  return write(parts, maker, (writer) => issueToken(writer, token));
}

export function revokeToken(parts: Store, principal: Principal, name: string): Promise<boolean> {
  return write(parts, principal, async (writer) => {
    const token = await findToken(writer, name);
    if (token && !selectorImplies(token.limits.scope ?? '', principal.scope))
      throw outOfScope(principal, `the token ${name} has a wider one`);
    if (token) checkNamespaces(principal, token.limits.namespaces ?? [], `the token ${name}`);
    return withdrawToken(writer, name);
  });
}

export async function listTokens({ db }: Pick<Store, 'db'>, org: string): Promise<Token[]> {
  const rows = await selectTokens(db, org).orderBy('name').execute();
  return rows.map(({ limits, ...row }) => ({
    ...row,
    ...limits,
    created: row.created.toISOString(),
    expires: row.expires?.toISOString() ?? null,
  }));
}
