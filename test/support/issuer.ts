import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import Provider from 'oidc-provider';
import { defer, temporaryFolder } from './cleanup.ts';
import { freePort, run, startDaemon } from './processes.ts';
import { builtCommand, cleanEnv, clientOf, startRollcall } from './rollcall.ts';

const MAPPING = 'platform=default:admin:write,*=default:viewer';

/** The provider's own pages load fonts from the internet. */
const page = (body: string) => `<!doctype html><title>Issuer</title>${body}`;
const submit = (form: string, id: string) => page(`${form}<button form="${id}">Continue</button>`);

/**
 * A real OIDC provider, on another site than Rollcall. It rotates refresh tokens, and ends a sign-in
 * whose refresh token comes twice. `accounts` holds each person's claims, by subject. With `thin`,
 * those are only in the user info.
 */
export async function startIssuer(rollcallUrl: string, options = {}) {
  const { secret, tokenSeconds = 600, thin = false, accounts = {} } = options;
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => server.close().closeAllConnections());
  const url = `http://localhost:${server.address().port}`;
  const { privateKey } = await generateKeyPair('RS256', { extractable: true });
  const hour = 3600;

  const provider = new Provider(url, {
    clients: [
      {
        client_id: 'rollcall',
        ...(secret ? { client_secret: secret } : { token_endpoint_auth_method: 'none' }),
        redirect_uris: [`${rollcallUrl}/auth/callback`],
        grant_types: [
          'authorization_code',
          'refresh_token',
          'urn:ietf:params:oauth:grant-type:device_code',
        ],
      },
    ],
    jwks: { keys: [{ ...(await exportJWK(privateKey)), kid: 'only' }] },
    cookies: { keys: ['a key for cookies'] },
    claims: { profile: ['name'], email: ['email', 'email_verified'], groups: ['groups'] },
    conformIdTokenClaims: thin,
    pkce: { required: () => true },
    rotateRefreshToken: true,
    ttl: {
      IdToken: tokenSeconds,
      ...Object.fromEntries(
        ['AccessToken', 'RefreshToken', 'DeviceCode', 'Grant', 'Interaction', 'Session'].map(
          (kind) => [kind, hour],
        ),
      ),
    },
    findAccount: (_, sub) =>
      accounts[sub] && { accountId: sub, claims: () => ({ sub, ...accounts[sub] }) },
    renderError: (context, { error }) => void (context.body = page(error)),
    features: {
      devInteractions: { enabled: false },
      revocation: { enabled: true, allowedPolicy: () => true },
      deviceFlow: {
        enabled: true,
        userCodeInputSource: (context, form) =>
          void (context.body = submit(form, 'op.deviceInputForm')),
        userCodeConfirmSource: (context, form) =>
          void (context.body = submit(form, 'op.deviceConfirmForm')),
        successSource: (context) => void (context.body = page('Done')),
      },
    },
  });

  async function interact(request, response) {
    const { params } = await provider.interactionDetails(request, response);
    if (request.method === 'GET') {
      response.setHeader('content-type', 'text/html');
      return response.end(
        page(
          '<form method="post"><input name="account" aria-label="Account"><button>Continue</button></form>',
        ),
      );
    }
    const accountId = new URLSearchParams(await text(request)).get('account');
    if (!accounts[accountId])
      return provider.interactionFinished(request, response, { error: 'access_denied' });
    const grant = new provider.Grant({ accountId, clientId: 'rollcall' });
    grant.addOIDCScope(params.scope);
    return provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }

  const issuer = {
    url,
    accounts,
    /** True, or the one path that fails. */
    down: false,
    refreshes: 0,
    env: {
      ROLLCALL_OIDC_ISSUER: url,
      ROLLCALL_OIDC_AUDIENCE: 'rollcall',
      ROLLCALL_OIDC_CLIENT_SECRET: secret,
      ROLLCALL_OIDC_MAPPING: MAPPING,
    },
    /** A JWT such as a person gets from the issuer without Rollcall. */
    jwt: (claims) =>
      new SignJWT({ iss: url, aud: 'rollcall', ...claims })
        .setProtectedHeader({ alg: 'RS256', kid: 'only' })
        .setExpirationTime('1h')
        .sign(privateKey),
  };
  provider.on(
    'grant.success',
    ({ oidc }) => (issuer.refreshes += Number(oidc.params.grant_type === 'refresh_token')),
  );
  const answer = provider.callback();
  server.on('request', (request, response) => {
    if (issuer.down === true || request.url === issuer.down) return response.writeHead(502).end();
    return (request.url.startsWith('/interaction/') ? interact : answer)(request, response);
  });
  return issuer;
}

/** Rollcall and its issuer. `person` is a client with a JWT for a subject and some groups. */
export async function startWithIssuer({ env = {}, roles = 'api', ...options } = {}) {
  const ROLLCALL_PORT = String(await freePort());
  const issuer = await startIssuer(`http://127.0.0.1:${ROLLCALL_PORT}`, options);
  const rollcall = await startRollcall({ roles, env: { ...issuer.env, ROLLCALL_PORT, ...env } });
  const person = async (sub, groups = [], claims = {}) =>
    clientOf(rollcall.url, await issuer.jwt({ sub, groups, ...claims }));
  return { issuer, rollcall, person };
}

/** Goes through the issuer's pages as an account, with no browser. Resolves to where that ends. */
export async function signInAs(account: string, start: string) {
  const cookies = new Map();
  for (let [url, body] = [start, undefined]; ;) {
    const cookie = [...cookies.values()].join('; ');
    const response = await fetch(url, {
      method: body ? 'POST' : 'GET',
      body,
      redirect: 'manual',
      headers: { cookie },
    });
    for (const line of response.headers.getSetCookie())
      cookies.set(line.split('=')[0], line.split(';')[0]);
    const [location, html] = [response.headers.get('location'), await response.text()];
    const form = /<form[^>]*>/.exec(html);
    if (location) {
      [url, body] = [new URL(location, url).href, undefined];
      if (url.includes('#')) return { url };
    } else if (form) {
      const fields = [...html.matchAll(/name="(\w+)" value="([^"]*)"/g)].map(
        ([, ...field]) => field,
      );
      url = /action="([^"]*)"/.exec(form[0])?.[1] ?? url;
      body = new URLSearchParams([
        ...fields,
        ...(html.includes('"account"') ? [['account', account]] : []),
      ]);
    } else return { url, text: html };
  }
}

/** A person's machine: one home folder, in which commands get no Rollcall variable. */
export async function newLaptop() {
  const home = await temporaryFolder('laptop');
  const env = cleanEnv({ HOME: home, BROWSER: 'true' });
  const [node, main] = builtCommand;
  return {
    home,
    env,
    cli: (args, options = {}) =>
      run(node, [main, ...args], { ...options, env: { ...env, ...options.env } }),
    /** Runs `rollcall login`, and gives `visit` the last address that it has printed. */
    async login(args, visit) {
      const ready = (output) => /(go to:\n|Or open )\S+\n/.test(output);
      const command = await startDaemon(node, [main, 'login', ...args], { env, ready });
      const visited = await visit(command.output().trim().split(/\s/).at(-1));
      return { code: await command.ended(), output: command.output(), visited };
    },
  };
}
