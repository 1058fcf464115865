import { createHash, randomBytes } from 'node:crypto';
import {
  gatewayLevels,
  MAX_SELECTOR_LENGTH,
  type NewToken,
  RollcallError,
  type Token,
  type TokenRequest,
} from '#contract';
import type { Store } from '../store/parts.ts';
import type { Db } from '../store/tables.ts';
import { write, type Writer } from '../store/write.ts';
import type { Principal } from './principal.ts';

/** A token is 256 random bits, so a plain hash cannot be reversed by guessing. */
export const hashToken = (token: string): string =>
  createHash('sha256').update(token).digest('hex');

const selectTokens = (db: Db, org: string) =>
  db
    .selectFrom('tokens')
    .select(['name', 'role', 'gateway', 'selector', 'created', 'expires'])
    .where('org', '=', org);

const exists = async ({ tx, org }: Writer, name: string): Promise<boolean> =>
  (await selectTokens(tx, org).where('name', '=', name).executeTakeFirst()) !== undefined;

export async function issueToken(writer: Writer, request: TokenRequest): Promise<NewToken> {
  const { name, role, gateway = 'none', selector = '', expires = null } = request;
  const data = { name, role, gateway, selector, expires };
  if (await exists(writer, name)) {
    throw new RollcallError(
      'conflict',
      `A token named ${name} exists. Revoke it or pick another name.`,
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
  if (!(await exists(writer, name))) return false;
  await writer.append([{ type: 'TokenRevoked', data: { name } }]);
  await writer.tx
    .deleteFrom('token_hashes')
    .where('org', '=', writer.org)
    .where('name', '=', name)
    .execute();
  return true;
}

/** The selector of a new token: its maker's, then its own. `selectorEntered` relies on that order. */
function selectorWithin(
  maker: Principal,
  { gateway = 'none', selector = '' }: TokenRequest,
): string {
  if (gatewayLevels.indexOf(gateway) > gatewayLevels.indexOf(maker.gateway)) {
    throw new RollcallError(
      'forbidden',
      `This token has gateway ${maker.gateway} and cannot make one with ${gateway}. Use a token that has it.`,
    );
  }
  const joined = [...new Set([maker.selector, selector.trim()])].filter(Boolean).join();
  if (joined === maker.selector || joined.length <= MAX_SELECTOR_LENGTH) return joined;
  throw new RollcallError(
    'invalid_request',
    `selector: with this token's own, it is over ${MAX_SELECTOR_LENGTH} characters. Shorten it.`,
  );
}

/**
 * No caller makes a token that reaches further than itself, and no API token makes one that expires
 * later. The expiry of a sign-in ends a session, not its holder's rights, so it sets no limit.
 */
export async function createToken(
  parts: Store,
  principal: Principal,
  request: TokenRequest,
): Promise<NewToken> {
  const limit = principal.token ? principal.expires?.toISOString() : undefined;
  const { expires = limit } = request;
  if (expires && Date.parse(expires) <= parts.clock.now()) {
    throw new RollcallError('invalid_request', 'expires lies in the past. Give a later time.');
  }
  if (expires && limit && expires > limit) {
    throw new RollcallError(
      'forbidden',
      `This token expires at ${limit} and cannot make one that outlives it. Give an earlier expires.`,
    );
  }
  const selector = selectorWithin(principal, request);
  return write(parts, principal, (writer) => issueToken(writer, { ...request, selector, expires }));
}

export const revokeToken = (parts: Store, principal: Principal, name: string): Promise<boolean> =>
  write(parts, principal, (writer) => withdrawToken(writer, name));

export async function listTokens({ db }: Pick<Store, 'db'>, org: string): Promise<Token[]> {
  const rows = await selectTokens(db, org).orderBy('name').execute();
  return rows.map((row) => ({
    ...row,
    created: row.created.toISOString(),
    expires: row.expires?.toISOString() ?? null,
  }));
}
