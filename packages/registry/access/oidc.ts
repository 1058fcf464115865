import { createRemoteJWKSet, errors, type JWTPayload, jwtVerify, type JWTVerifyGetKey } from 'jose';
import { z } from 'zod';
import { RollcallError, textSchema } from '#contract';
import type { Store, WithLogging, WithSettings } from '../store/parts.ts';
import type { WithPolicy } from './operator-policy.ts';
import { orgExists } from './orgs.ts';
import type { Principal } from './principal.ts';

const ISSUER_TIMEOUT_MS = 5000;
/** A token under an unknown key makes Rollcall fetch the keys again, at most this often. */
const KEY_COOLDOWN_MS = 1000;
/** How far the issuer's clock may be from the database's, either way. */
const CLOCK_SKEW_SECONDS = 60;

const subjectSchema = textSchema(255).min(1);

async function discoverKeys(issuer: string): Promise<JWTVerifyGetKey> {
  const response = await fetch(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`, {
    signal: AbortSignal.timeout(ISSUER_TIMEOUT_MS),
  });
  const { jwks_uri } = z.object({ jwks_uri: z.url() }).parse(await response.json());
  return createRemoteJWKSet(new URL(jwks_uri), {
    cooldownDuration: KEY_COOLDOWN_MS,
    timeoutDuration: ISSUER_TIMEOUT_MS,
  });
}

/** jose reports a failed fetch of the keys under these codes, and a bad token under others. */
const blamesToken = (error: unknown): error is errors.JOSEError =>
  error instanceof errors.JOSEError &&
  !['ERR_JOSE_GENERIC', 'ERR_JWKS_TIMEOUT', 'ERR_JWKS_INVALID'].includes(error.code);

/** As in Kubernetes, an issuer that omits the claim is trusted. Some issuers send it as text. */
const hasVerifiedEmail = ({ email_verified: verified = true }: JWTPayload): boolean =>
  verified === true || verified === 'true';

/** Checks OIDC tokens against the operator's issuer. Undefined when there is none. */
export function oidcSignIn(
  parts: Pick<Store, 'db' | 'clock'> & WithPolicy & WithSettings & WithLogging,
): ((token: string) => Promise<Principal>) | undefined {
  const { oidcIssuer, oidcAudience: audience, oidcClaim, oidcMapping } = parts.settings;
  if (!oidcIssuer) return undefined;
  const issuer = oidcIssuer;
  let discovered: Promise<JWTVerifyGetKey> | undefined;

  const getKey: JWTVerifyGetKey = async (...input) => {
    discovered ??= discoverKeys(issuer).catch((error: unknown) => {
      setTimeout(() => (discovered = undefined), KEY_COOLDOWN_MS).unref();
      throw error;
    });
    return (await discovered)(...input);
  };

  async function verify(token: string): Promise<JWTPayload> {
    const currentDate = new Date(parts.clock.now());
    try {
      const options = {
        issuer,
        audience,
        currentDate,
        clockTolerance: CLOCK_SKEW_SECONDS,
        requiredClaims: ['exp', 'sub'],
      };
      return (await jwtVerify(token, getKey, options)).payload;
    } catch (err) {
      if (blamesToken(err)) {
        throw new RollcallError(
          'unauthenticated',
          `The OIDC token is not valid: ${err.message}. Sign in again.`,
        );
      }
      parts.log.warn({ err }, 'the OIDC issuer did not answer');
      throw new RollcallError(
        'unavailable',
        'The OIDC issuer did not give its keys. Try again, or use an API token.',
      );
    }
  }

  return async (token) => {
    const claims = await verify(token);
    const subject = subjectSchema.safeParse(claims.sub);
    if (!subject.success) {
      throw new RollcallError('unauthenticated', 'The OIDC token has no usable sub claim.');
    }
    if (oidcClaim === 'email' && !hasVerifiedEmail(claims)) {
      throw new RollcallError(
        'unauthenticated',
        "The OIDC token's email_verified claim is not true. Verify the address with the issuer, then sign in again.",
      );
    }
    const values = [claims[oidcClaim]].flat();
    const grant = oidcMapping?.find(({ value }) => values.includes(value));
    if (!grant || !(await orgExists(parts, grant.org))) {
      throw new RollcallError(
        'forbidden',
        `The token's ${oidcClaim} claim maps to no org. Ask the operator to check ROLLCALL_OIDC_MAPPING.`,
      );
    }
    const expires = new Date(((claims.exp ?? 0) + CLOCK_SKEW_SECONDS) * 1000);
    return {
      org: grant.org,
      role: grant.role,
      gateway: grant.gateway,
      selector: '',
      actor: `oidc:${subject.data}`,
      operator: false,
      expires,
    };
  };
}
