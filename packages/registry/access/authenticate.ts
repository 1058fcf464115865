import { timingSafeEqual } from 'node:crypto';
import { type Selectable, sql } from 'kysely';
import { noLimits, RollcallError } from '#contract';
import { batched } from '../store/batched.ts';
import { cacheByLogPosition } from '../store/cache-by-log-position.ts';
import type { Store, WithLogging, WithSettings } from '../store/parts.ts';
import type { Tables } from '../store/tables.ts';
import { jwtVerifier } from './oidc.ts';
import { DEFAULT_ORG } from './orgs.ts';
import {
  CLOCK_SKEW_SECONDS,
  type Person,
  principalOfPerson,
  type Session,
  sessionTickets,
} from './person.ts';
import { type Principal, principalOf } from './principal.ts';
import { unlimited } from './rights.ts';
import { linkExpiry } from './sign-in-link.ts';
import type { WithKeys } from './tickets.ts';
import { hashToken } from './tokens.ts';

/** `isOpenStream` says that the gateway accepted this token earlier, for a request that still runs. */
export type Authenticate = (
  token: string,
  options?: { isOpenStream: boolean },
) => Promise<Principal>;

/**
 * How long a gateway stream outlasts the token of a sign-in. That token lasts minutes, and kubectl
 * cannot send a new one in the middle of an `exec`.
 */
const STREAM_GRACE_MS = 4 * 3_600_000;

const ROOT: Principal = {
  ...principalOf({ org: DEFAULT_ORG, actor: 'root' }, unlimited('admin', 'write')),
  operator: true,
};

const readToken = batched(async (db, hashes: readonly string[]) => {
  const { rows } = await sql<Selectable<Tables['tokens']> & { hash: string; position: number }>`
    select token_hashes.hash, org, name, role, gateway, selector, limits, expires, position
    from token_hashes join tokens using (org, name) join log_heads using (org)
    where token_hashes.hash = any(${hashes}::text[])`.execute(db);
  const found = new Map(rows.map((row) => [row.hash, row]));
  return hashes.map((hash) => found.get(hash));
});

const findToken = cacheByLogPosition(readToken);

async function apiTokenHolder(
  parts: Pick<Store, 'db' | 'clock'>,
  hash: string,
): Promise<Principal> {
  const found = await findToken(parts.db, hash);
  if (!found) {
    throw new RollcallError(
      'unauthenticated',
      'The token is unknown or revoked. Ask an admin for a new one.',
    );
  }
  const { org, name, role, gateway, selector, limits, expires } = found;
  if (expires && expires.getTime() <= parts.clock.now()) {
    throw new RollcallError(
      'unauthenticated',
      `The token expired at ${expires.toISOString()}. Ask an admin for a new one.`,
    );
  }
  const rights = { role, gateway, selector, ...noLimits, ...limits, until: expires };
  return { ...principalOf({ org, actor: `token:${name}` }, rights), expires, token: name };
}

function checkSession(person: Session | undefined, now: number, graceMs: number): Person {
  if (person === 'incomplete')
    throw new RollcallError(
      'unavailable',
      'The OIDC issuer did not give your user info. Try again.',
    );
  if (person && now < person.expires + graceMs) return person;
  throw new RollcallError('unauthenticated', 'The sign-in has expired. Sign in again.');
}

/** Each call asks the database, so a revocation holds on every replica from the next request on. */
export function createAuthenticator(
  parts: Pick<Store, 'db' | 'clock'> & WithKeys & WithSettings & WithLogging,
): Authenticate {
  const { rootToken, oidcIssuer } = parts.settings;
  if (!rootToken) {
    throw new Error(
      'ROLLCALL_ROOT_TOKEN is required with DATABASE_URL. Make one with `openssl rand -hex 32`.',
    );
  }
  const rootHash = Buffer.from(hashToken(rootToken));
  const oidc = oidcIssuer && {
    verify: jwtVerifier(parts, oidcIssuer),
    sessions: sessionTickets(parts, oidcIssuer),
  };
  return async (token, options) => {
    const hash = hashToken(token);
    if (timingSafeEqual(Buffer.from(hash), rootHash)) return ROOT;
    const expires = linkExpiry(parts, token);
    if (expires && expires.getTime() > parts.clock.now()) return { ...ROOT, expires };
    if (expires) {
      throw new RollcallError(
        'unauthenticated',
        'The sign-in link has expired. Use the root token, or restart for a new link.',
      );
    }
    if (oidc && oidc.sessions.isOfKind(token)) {
      const graceMs = options?.isOpenStream ? STREAM_GRACE_MS : CLOCK_SKEW_SECONDS * 1000;
      return principalOfPerson(
        parts,
        checkSession(oidc.sessions.open(token), parts.clock.now(), graceMs),
      );
    }
    // An API token has no dot, and a JWT has two.
    if (oidc && token.includes('.')) return principalOfPerson(parts, await oidc.verify(token));
    return apiTokenHolder(parts, hash);
  };
}
