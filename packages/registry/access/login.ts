// Signs people in for the command line and the console. The client's secret and the issuer's own
// tokens stay on the server, or leave it sealed.
import { LRUCache } from 'lru-cache';
import type { TokenEndpointResponse, TokenEndpointResponseHelpers } from 'openid-client';
import {
  type BrowserLogin,
  type BrowserLoginRequest,
  type DeviceLogin,
  type DevicePoll,
  RollcallError,
  type SessionTokens,
} from '#contract';
import type { Store, WithLogging, WithSettings } from '../store/parts.ts';
import { Issuer, type IssuerClient, IssuerRefusal } from './issuer.ts';
import { personOf, type Session, sessionTickets } from './person.ts';
import { Tickets, type WithKeys } from './tickets.ts';

/** The longest that a token lasts before the issuer is asked about its person again. */
const MAX_TOKEN_MS = 15 * 60_000;
const BROWSER_FLOW_MS = 15 * 60_000;
/** An issuer that sees one refresh token twice ends the sign-in, so a repeat gets the first reply. */
const REPEAT_MS = 10_000;
const DEVICE_GRANT = 'urn:ietf:params:oauth:grant-type:device_code';
/** With prompt=consent, Entra sends everybody who is no admin to ask one for approval. */
const ENTRA = /^https:\/\/login\.microsoftonline\./;

type Parts = Pick<Store, 'clock'> & WithKeys & WithSettings & WithLogging;

type TokenReply = TokenEndpointResponse & TokenEndpointResponseHelpers;

interface BrowserFlow {
  redirectUri: string;
  state: string;
  nonce: string;
  verifier: string;
  expires: number;
}

interface Refresh {
  token: string;
  subject: string;
}

const ended = (): RollcallError =>
  new RollcallError('unauthenticated', 'The sign-in has expired. Sign in again.');

/** The loopback port that a sign-in's answer is for. Undefined if it is for the console. */
export function portInState(state: string): number | undefined {
  const port = Number(/^(\d{4,5})\./.exec(state)?.[1]);
  return port >= 1024 && port <= 65_535 ? port : undefined;
}

export class Logins {
  readonly #parts: Parts;
  readonly #issuer: Issuer;
  readonly #sessions: Tickets<Session>;
  readonly #browserFlows: Tickets<BrowserFlow>;
  readonly #deviceFlows: Tickets<{ code: string; expires: number }>;
  readonly #refreshes: Tickets<Refresh>;
  readonly #refreshing = new LRUCache<string, Promise<SessionTokens>>({
    max: 1000,
    ttl: REPEAT_MS,
    ttlAutopurge: true,
  });

  constructor(parts: Parts, issuer: string) {
    this.#parts = parts;
    this.#issuer = new Issuer(parts, issuer);
    this.#sessions = sessionTickets(parts, issuer);
    this.#browserFlows = new Tickets(parts, 'browser', issuer);
    this.#deviceFlows = new Tickets(parts, 'device', issuer);
    this.#refreshes = new Tickets(parts, 'refresh', issuer);
  }

  startBrowser({ redirectUri, port }: BrowserLoginRequest): Promise<BrowserLogin> {
    return this.#issuer.call(async ({ openid, config, scope }) => {
      const [verifier, nonce] = [openid.randomPKCECodeVerifier(), openid.randomNonce()];
      const state = `${port ?? 'console'}.${openid.randomState()}`;
      const url = openid.buildAuthorizationUrl(config, {
        redirect_uri: redirectUri,
        scope,
        state,
        nonce,
        code_challenge: await openid.calculatePKCECodeChallenge(verifier),
        code_challenge_method: 'S256',
        // For a refresh token, OIDC asks for consent, and Google for access_type as well.
        access_type: 'offline',
        ...(!ENTRA.test(config.serverMetadata().issuer) && { prompt: 'consent' }),
      });
      const expires = this.#parts.clock.now() + BROWSER_FLOW_MS;
      return {
        url: url.href,
        state,
        ticket: this.#browserFlows.seal({ redirectUri, state, nonce, verifier, expires }),
      };
    });
  }

  finishBrowser(ticket: string, answer: string): Promise<SessionTokens> {
    const flow = this.#current(this.#browserFlows.open(ticket));
    const url = Object.assign(new URL(flow.redirectUri), { search: answer });
    if (url.searchParams.get('state') !== flow.state)
      throw new RollcallError(
        'unauthenticated',
        'This answer belongs to another sign-in. Sign in again.',
      );
    return this.#issuer.call(async (client) => {
      const checks = {
        pkceCodeVerifier: flow.verifier,
        expectedState: flow.state,
        expectedNonce: flow.nonce,
      };
      return this.#tokensFor(
        client,
        await client.openid.authorizationCodeGrant(client.config, url, checks),
      );
    });
  }

  startDevice(): Promise<DeviceLogin> {
    return this.#issuer.call(async ({ openid, config, scope }) => {
      if (!config.serverMetadata().device_authorization_endpoint)
        throw new RollcallError(
          'not_found',
          'The OIDC issuer has no device flow. Sign in with a browser.',
        );
      const started = await openid.initiateDeviceAuthorization(config, { scope });
      const expires = this.#parts.clock.now() + started.expires_in * 1000;
      return {
        url: started.verification_uri,
        urlWithCode: started.verification_uri_complete,
        userCode: started.user_code,
        interval: started.interval ?? 5,
        ticket: this.#deviceFlows.seal({ code: started.device_code, expires }),
      };
    });
  }

  async pollDevice(ticket: string): Promise<DevicePoll> {
    const { code } = this.#current(this.#deviceFlows.open(ticket));
    try {
      return await this.#issuer.call(async (client) => {
        const reply = await client.openid.genericGrantRequest(client.config, DEVICE_GRANT, {
          device_code: code,
        });
        return { tokens: await this.#tokensFor(client, reply) };
      });
    } catch (error) {
      const answer = error instanceof IssuerRefusal && error.oauthError;
      if (answer !== 'authorization_pending' && answer !== 'slow_down') throw error;
      return { slowDown: answer === 'slow_down' };
    }
  }

  refresh(ticket: string): Promise<SessionTokens> {
    const before = this.#refreshes.open(ticket);
    if (!before) throw ended();
    let refreshing = this.#refreshing.get(ticket);
    if (!refreshing) {
      refreshing = this.#issuer.call(async (client) =>
        this.#tokensFor(
          client,
          await client.openid.refreshTokenGrant(client.config, before.token),
          before,
        ),
      );
      this.#refreshing.set(ticket, refreshing);
      refreshing.catch(() => this.#refreshing.delete(ticket));
    }
    return refreshing;
  }

  /** Revokes a refresh token. False if the issuer has no way to. */
  end(ticket: string): Promise<boolean> {
    const refresh = this.#refreshes.open(ticket);
    if (!refresh) throw ended();
    return this.#issuer.call(async ({ openid, config }) => {
      if (!config.serverMetadata().revocation_endpoint) return false;
      await openid.tokenRevocation(config, refresh.token, { token_type_hint: 'refresh_token' });
      return true;
    });
  }

  #current<Flow extends { expires: number }>(flow: Flow | undefined): Flow {
    if (flow && flow.expires > this.#parts.clock.now()) return flow;
    throw ended();
  }

  async #tokensFor(
    client: IssuerClient,
    reply: TokenReply,
    before?: Refresh,
  ): Promise<SessionTokens> {
    const { settings, clock } = this.#parts;
    const idToken = reply.claims();
    const subject = before?.subject ?? idToken?.sub;
    if (!subject || subject !== (idToken?.sub ?? subject))
      throw new RollcallError(
        'unauthenticated',
        'The OIDC issuer gave no ID token for this person. Sign in again.',
      );

    const token = reply.refresh_token ?? before?.token;
    const refreshToken = token && this.#refreshes.seal({ token, subject });
    const claims = await this.#claimsOf(client, reply, subject);
    // The issuer has used up the old refresh token, so the new one must reach the client all the same.
    if (!claims) return { token: this.#sessions.seal('incomplete'), expiresIn: 0, refreshToken };

    const seconds = idToken ? idToken.exp - idToken.iat : (reply.expires_in ?? MAX_TOKEN_MS / 1000);
    const lifeMs = Math.min(seconds * 1000, token ? MAX_TOKEN_MS : Infinity);
    const person = personOf(settings, claims, clock.now() + lifeMs);
    return { token: this.#sessions.seal(person), expiresIn: lifeMs / 1000, refreshToken };
  }

  /**
   * Some issuers leave claims out of the ID token, and some send none with a refresh. Undefined if
   * the user info was needed and did not come: a person with no groups may map to other rights.
   */
  async #claimsOf(
    { openid, config }: IssuerClient,
    reply: TokenReply,
    subject: string,
  ): Promise<Record<string, unknown> | undefined> {
    const { settings, log } = this.#parts;
    const idToken: Record<string, unknown> = reply.claims() ?? {};
    const hasNeeded = settings.oidcClaim in idToken && settings.oidcUsernameClaim in idToken;
    if ((hasNeeded && 'name' in idToken) || !config.serverMetadata().userinfo_endpoint)
      return idToken;
    try {
      return { ...(await openid.fetchUserInfo(config, reply.access_token, subject)), ...idToken };
    } catch {
      log.warn('the OIDC issuer did not give user info');
      return hasNeeded ? idToken : undefined;
    }
  }
}
