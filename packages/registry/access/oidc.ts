import { createRemoteJWKSet, errors, type JWTPayload, jwtVerify, type JWTVerifyGetKey } from 'jose';
import { z } from 'zod';
import { RollcallError } from '#contract';
import type { Store, WithLogging, WithSettings } from '../store/parts.ts';
import { CLOCK_SKEW_SECONDS, type Person, personOf } from './person.ts';

const ISSUER_TIMEOUT_MS = 5000;
/** A token under an unknown key makes Rollcall fetch the keys again, at most this often. */
const KEY_COOLDOWN_MS = 1000;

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

/** Checks the JWTs that callers get from the issuer themselves. */
export function jwtVerifier(
  parts: Pick<Store, 'clock'> & WithSettings & WithLogging,
  issuer: string,
): (token: string) => Promise<Person> {
  const { oidcAudience: audience } = parts.settings;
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
    return personOf(parts.settings, claims, (claims.exp ?? 0) * 1000);
  };
}
