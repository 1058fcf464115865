import { timingSafeEqual } from 'node:crypto';
import { RollcallError } from '#contract';
import { DEFAULT_ORG, type Registry } from '../registry.ts';
import { oidcSignIn } from './oidc.ts';
import type { Principal } from './principal.ts';
import { hashToken } from './tokens.ts';

export type Authenticate = (token: string) => Promise<Principal>;

const ROOT: Principal = {
  org: DEFAULT_ORG,
  actor: 'root',
  role: 'admin',
  operator: true,
  expires: null,
};

async function apiTokenHolder({ db, clock }: Registry, hash: string): Promise<Principal> {
  const found = await db
    .selectFrom('token_hashes as hashes')
    .innerJoin('tokens', (join) =>
      join.onRef('tokens.org', '=', 'hashes.org').onRef('tokens.name', '=', 'hashes.name'),
    )
    .select(['tokens.org', 'tokens.name', 'role', 'expires'])
    .where('hash', '=', hash)
    .executeTakeFirst();
  if (!found) {
    throw new RollcallError(
      'unauthenticated',
      'The token is unknown or revoked. Ask an admin for a new one.',
    );
  }
  const { org, name, role, expires } = found;
  if (expires && expires.getTime() <= clock.now()) {
    throw new RollcallError(
      'unauthenticated',
      `The token expired at ${expires.toISOString()}. Ask an admin for a new one.`,
    );
  }
  return { org, role, expires, actor: `token:${name}`, token: name, operator: false };
}

/** Nothing is cached, so a revocation holds on every replica from the next request on. */
export function createAuthenticator(registry: Registry): Authenticate {
  const { rootToken } = registry.settings;
  if (!rootToken) {
    throw new Error(
      'ROLLCALL_ROOT_TOKEN is required with DATABASE_URL. Make one with `openssl rand -hex 32`.',
    );
  }
  const rootHash = Buffer.from(hashToken(rootToken));
  const signIn = oidcSignIn(registry);
  return async (token) => {
    const hash = hashToken(token);
    if (timingSafeEqual(Buffer.from(hash), rootHash)) return ROOT;
    // An API token has no dot, and a JWT has two.
    return signIn && token.includes('.') ? signIn(token) : apiTokenHolder(registry, hash);
  };
}
