import type { z } from 'zod';
import {
  CALLBACK_PATH,
  type LoginRouteName,
  type LoginRoutes,
  loginRoutes,
  RollcallError,
  type SessionTokens,
} from '#contract';
import { callJson, checkOptions } from './transport.ts';

type BodyOf<Name extends LoginRouteName> = LoginRoutes[Name] extends { body: infer Body }
  ? [body: z.input<Body>]
  : [];

/**
 * Calls a route that signs a person in, at the server with this URL. These take no token.
 *
 * @example
 * const { userCode, url, ticket } = await callLogin(server, 'startDeviceLogin');
 * @throws RollcallError if the server or its issuer refuses, or does not answer
 */
export function callLogin<Name extends LoginRouteName>(
  url: string,
  name: Name,
  ...[body]: BodyOf<Name>
): Promise<z.output<LoginRoutes[Name]['response']>> {
  checkOptions({ url });
  return callJson({ url }, loginRoutes[name], { body });
}

/** The redirect URI that the issuer must know, for the server with this URL. */
export const redirectUriOf = (url: string): string => url.replace(/\/+$/, '') + CALLBACK_PATH;

/** A sign-in as a client keeps it. */
export interface Login {
  token: string;
  refreshToken?: string;
  /** When to refresh, in milliseconds on this machine's clock. The server allows a minute more. */
  expires: number;
}

export const loginOf = ({ token, refreshToken, expiresIn }: SessionTokens): Login => ({
  token,
  refreshToken,
  expires: Date.now() + expiresIn * 1000,
});

/**
 * The sign-in that takes the place of one that has expired. An issuer may accept each refresh token
 * only once, so hold a lock until the result is stored.
 *
 * @example
 * if (login.expires <= Date.now()) login = await refreshLogin(server, login);
 * @throws RollcallError `unauthenticated` if the person must sign in again
 */
export async function refreshLogin(url: string, { refreshToken }: Login): Promise<Login> {
  if (!refreshToken)
    throw new RollcallError('unauthenticated', 'The sign-in has expired. Sign in again.');
  return loginOf(await callLogin(url, 'refreshLogin', { refreshToken }));
}
