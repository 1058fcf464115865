import type * as OpenId from 'openid-client';
import { RollcallError } from '#contract';
import type { WithLogging, WithSettings } from '../store/parts.ts';
import { CLOCK_SKEW_SECONDS } from './person.ts';

const TIMEOUT_SECONDS = 10;
/** Each sign-in is a request to the issuer, and anybody can start one. */
const MAX_CALLS_AT_ONCE = 100;
const REDISCOVER_MS = 10 * 60_000;
const DEFAULT_SCOPES = ['profile', 'email', 'groups', 'offline_access'];

/** The library, and Rollcall's client at the issuer. */
export interface IssuerClient {
  openid: typeof OpenId;
  config: OpenId.Configuration;
  scope: string;
}

/** The issuer has answered with an OAuth error. */
export class IssuerRefusal extends RollcallError {
  readonly oauthError: string;

  constructor({
    error,
    error_description: description,
  }: {
    error: string;
    error_description?: string;
  }) {
    const said = `The OIDC issuer answered ${error}${description ? ` (${description})` : ''}`.slice(
      0,
      400,
    );
    // These end one person's sign-in. Any other is a fault of the issuer or of Rollcall's settings.
    if (['invalid_grant', 'access_denied', 'expired_token', 'login_required'].includes(error))
      super('unauthenticated', `${said}. Sign in again.`);
    else super('unavailable', `${said}. Ask the operator to check Rollcall's client there.`);
    this.oauthError = error;
  }
}

async function discover({ settings }: WithSettings, issuer: string): Promise<IssuerClient> {
  const openid = await import('openid-client');
  const {
    oidcAudience = '',
    oidcClientId = oidcAudience,
    oidcClientSecret: secret,
    oidcScopes,
  } = settings;
  // The library's default sends the secret in the body, which a few issuers do not accept.
  const authenticate: OpenId.ClientAuth = (server, ...request) => {
    const inBody = server.token_endpoint_auth_methods_supported?.includes('client_secret_post');
    const method = inBody ? openid.ClientSecretPost : openid.ClientSecretBasic;
    return (secret ? method(secret) : openid.None())(server, ...request);
  };
  const url = new URL(issuer);
  const config = await openid.discovery(
    url,
    oidcClientId,
    { [openid.clockTolerance]: CLOCK_SKEW_SECONDS },
    authenticate,
    {
      timeout: TIMEOUT_SECONDS,
      execute: [
        openid.enableNonRepudiationChecks,
        ...(url.protocol === 'http:' ? [openid.allowInsecureRequests] : []),
      ],
    },
  );
  const { scopes_supported: listed = DEFAULT_SCOPES } = config.serverMetadata();
  const scopes = oidcScopes ?? DEFAULT_SCOPES.filter((scope) => listed.includes(scope));
  return { openid, config, scope: [...new Set(['openid', ...scopes])].join(' ') };
}

/** Calls the OIDC issuer, and turns its failures into errors that are safe to show. */
export class Issuer {
  readonly #parts: WithSettings & WithLogging;
  readonly #url: string;
  #client: Promise<IssuerClient> | undefined;
  #calls = 0;

  constructor(parts: WithSettings & WithLogging, url: string) {
    this.#parts = parts;
    this.#url = url;
  }

  async call<Result>(work: (client: IssuerClient) => Promise<Result>): Promise<Result> {
    if (this.#calls >= MAX_CALLS_AT_ONCE)
      throw new RollcallError('rate_limited', 'Many people are signing in at once. Try again.');
    this.#calls += 1;
    try {
      return await work(await (this.#client ??= this.#discover()));
    } catch (error) {
      throw await this.#explain(error);
    } finally {
      this.#calls -= 1;
    }
  }

  #discover(): Promise<IssuerClient> {
    const client = discover(this.#parts, this.#url);
    const forget = (): undefined => (this.#client = undefined);
    client.then(() => setTimeout(forget, REDISCOVER_MS).unref(), forget);
    return client;
  }

  async #explain(error: unknown): Promise<RollcallError> {
    if (error instanceof RollcallError) return error;
    const openid = await import('openid-client');
    if (
      error instanceof openid.ResponseBodyError ||
      error instanceof openid.AuthorizationResponseError
    )
      return new IssuerRefusal(error);
    if (error instanceof openid.WWWAuthenticateChallengeError)
      return new IssuerRefusal({ error: 'invalid_client' });
    // Only messages are logged, because the library's errors carry the issuer's reply and its tokens.
    const causes = [error, error instanceof Error && error.cause].filter(
      (one) => one instanceof Error,
    );
    this.#parts.log.warn(
      { cause: causes.map(({ message }) => message).join(': ') },
      'a call to the OIDC issuer failed',
    );
    return new RollcallError(
      'unavailable',
      "The OIDC issuer gave no usable answer. Try again; the server's log has the cause.",
    );
  }
}
