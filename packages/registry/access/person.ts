import { RollcallError, textSchema } from '#contract';
import type { Settings } from '#runtime';
import type { Store, WithSettings } from '../store/parts.ts';
import { findGrantIndex } from './grant-index.ts';
import { ANYONE } from './mapping.ts';
import { type Principal, principalOf } from './principal.ts';
import { unlimited } from './rights.ts';
import { Tickets, type WithKeys } from './tickets.ts';

/** How far the issuer's clock may be from the database's, either way. */
export const CLOCK_SKEW_SECONDS = 60;

/** Somebody whom the issuer has signed in. */
export interface Person {
  username: string;
  name?: string;
  groups: string[];
  /** Until when the issuer's word holds, in milliseconds. */
  expires: number;
}

type Claims = Record<string, unknown>;

const wordSchema = textSchema(255).min(1);

/** As in Kubernetes, an issuer that omits the claim is trusted. Some issuers send it as text. */
const hasVerifiedEmail = ({ email_verified: verified = true }: Claims): boolean =>
  verified === true || verified === 'true';

/** Such as `Ann Lee <ann@example.com>`, without what the username says already. */
function readableName(claims: Claims, username: string): string | undefined {
  const text = (claim: unknown): string | undefined =>
    claim === username ? undefined : wordSchema.safeParse(claim).data;
  // Most issuers let people choose a name, so it must not be able to pass for an address.
  const name = (text(claims.name) ?? text(claims.preferred_username))?.replace(
    /[<>\p{Cc}\p{Bidi_Control}]/gu,
    '',
  );
  const email = hasVerifiedEmail(claims) ? text(claims.email) : undefined;
  return name && email && name !== email ? `${name} <${email}>` : name || email;
}

/** Reads claims that are known to come from the issuer. */
export function personOf(
  { oidcClaim, oidcUsernameClaim }: Settings,
  claims: Claims,
  expires: number,
): Person {
  const username = wordSchema.safeParse(claims[oidcUsernameClaim]).data;
  if (username === undefined) {
    throw new RollcallError(
      'unauthenticated',
      `The OIDC token has no usable ${oidcUsernameClaim} claim.`,
    );
  }
  if ([oidcClaim, oidcUsernameClaim].includes('email') && !hasVerifiedEmail(claims)) {
    throw new RollcallError(
      'unauthenticated',
      "The OIDC token's email_verified claim is not true. Verify the address with the issuer, then sign in again.",
    );
  }
  const groups = [claims[oidcClaim]].flat().filter((value) => typeof value === 'string');
  return { username, name: readableName(claims, username), groups, expires };
}

/** What the token of a sign-in holds. It is incomplete if the issuer did not give the claims. */
export type Session = Person | 'incomplete';

/** The bearer tokens that a sign-in gives. */
export const sessionTickets = (parts: WithKeys, issuer: string): Tickets<Session> =>
  new Tickets(parts, 'session', issuer);

/** A person's org and base rights from the mapping, and the grants of that org that apply now. */
export async function principalOfPerson(
  { db, clock, settings }: Pick<Store, 'db' | 'clock'> & WithSettings,
  person: Person,
): Promise<Principal> {
  const { username, name, groups, expires } = person;
  const entry = settings.oidcMapping?.find(
    ({ value }) => value === ANYONE || groups.includes(value),
  );
  const index = entry && (await findGrantIndex(db, entry.org));
  if (!index) {
    throw new RollcallError(
      'forbidden',
      `Your ${settings.oidcClaim} claim maps to no org. Ask the operator to check ROLLCALL_OIDC_MAPPING.`,
    );
  }
  const base = unlimited(entry.role, entry.gateway);
  return {
    ...principalOf({ org: entry.org, actor: `oidc:${username}`, actorName: name }, base),
    groups,
    isUnlisted: entry.value === ANYONE,
    expires: new Date(expires + CLOCK_SKEW_SECONDS * 1000),
    held: index.heldBy(base, person, clock.now()),
  };
}
