import { z } from 'zod';
import * as login from '../login.ts';
import type { Endpoint } from './route.ts';

/** The routes that sign people in through the OIDC issuer. They take no bearer token. */
export const loginRoutes = {
  getLogin: {
    at: 'GET /auth',
    summary: 'Say whether people can sign in with SSO',
    response: z.object({ sso: z.boolean() }),
  },
  startBrowserLogin: {
    at: 'POST /auth/browser',
    summary: 'Start an authorization code flow with PKCE',
    body: login.browserLoginRequestSchema,
    response: login.browserLoginSchema,
  },
  finishBrowserLogin: {
    at: 'POST /auth/browser/token',
    summary: "Exchange the issuer's answer for tokens",
    body: login.loginAnswerSchema,
    response: login.sessionTokensSchema,
  },
  startDeviceLogin: {
    at: 'POST /auth/device',
    summary: 'Start a device code flow',
    response: login.deviceLoginSchema,
  },
  pollDeviceLogin: {
    at: 'POST /auth/device/token',
    summary: 'Ask whether the person has entered the code',
    body: login.deviceTicketSchema,
    response: login.devicePollSchema,
  },
  refreshLogin: {
    at: 'POST /auth/refresh',
    summary: 'Get new tokens, with the groups that the issuer gives now',
    body: login.refreshRequestSchema,
    response: login.sessionTokensSchema,
  },
  endLogin: {
    at: 'POST /auth/logout',
    summary: 'Revoke a refresh token at the issuer',
    body: login.refreshRequestSchema,
    response: z.object({ revoked: z.boolean().describe('False if the issuer cannot revoke') }),
  },
} as const satisfies Record<string, Endpoint>;

export type LoginRoutes = typeof loginRoutes;
export type LoginRouteName = keyof LoginRoutes;
