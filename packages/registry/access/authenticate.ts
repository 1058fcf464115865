import { timingSafeEqual } from 'node:crypto';
import { sql } from 'kysely';
import { RollcallError } from '#contract';
import { batched } from '../store/batched.ts';
import { cacheByLogPosition } from '../store/cache-by-log-position.ts';
import type { Store, WithLogging, WithSettings } from '../store/parts.ts';
import type { Tables } from '../store/tables.ts';
import { oidcSignIn } from './oidc.ts';
import type { WithPolicy } from './operator-policy.ts';
import { DEFAULT_ORG } from './orgs.ts';
import type { Principal } from './principal.ts';
import { linkExpiry } from './sign-in-link.ts';
import { hashToken } from './tokens.ts';

export type Authenticate = (token: string) => Promise<Principal>;

const ROOT: Principal = {
  org: DEFAULT_ORG,
  actor: 'root',
  role: 'admin',
  gateway: 'write',
  selector: '',
  operator: true,
  expires: null,
};

const readToken = batched(async (db, hashes: readonly string[]) => {
  const { rows } = await sql<Tables['tokens'] & { hash: string; position: number }>`
    select token_hashes.hash, org, name, role, gateway, selector, expires, position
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
  const { org, name, role, gateway, selector, expires } = found;
  if (expires && expires.getTime() <= parts.clock.now()) {
    throw new RollcallError(
      'unauthenticated',
      `The token expired at ${expires.toISOString()}. Ask an admin for a new one.`,
    );
  }
  return {
    org,
    role,
    gateway,
    selector,
    expires,
    actor: `token:${name}`,
    token: name,
    operator: false,
  };
}

/** Each call asks the database, so a revocation holds on every replica from the next request on. */
export function createAuthenticator(
  parts: Pick<Store, 'db' | 'clock'> & WithPolicy & WithSettings & WithLogging,
): Authenticate {
  const { rootToken } = parts.settings;
  if (!rootToken) {
    throw new Error(
      'ROLLCALL_ROOT_TOKEN is required with DATABASE_URL. Make one with `openssl rand -hex 32`.',
    );
  }
  const rootHash = Buffer.from(hashToken(rootToken));
  const signIn = oidcSignIn(parts);
  return async (token) => {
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
    // An API token has no dot, and a JWT has two.
    return signIn && token.includes('.') ? signIn(token) : apiTokenHolder(parts, hash);
  };
}
