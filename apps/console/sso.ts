import {
  callLogin,
  type ClientOptions,
  type Login,
  loginOf,
  redirectUriOf,
  refreshLogin,
  RollcallError,
} from 'rollcall/client';
import { replaceRoute } from './route.ts';

const LOGIN_KEY = 'rollcall-login';
const PENDING_KEY = 'rollcall-pending-login';
const ANSWER = '#login?';

/** A sign-in for which this tab has gone to the issuer. */
interface Pending {
  ticket: string;
  /** The page that was asked for. */
  hash: string;
  beyondThisTab: boolean;
}

export const serverUrl = (): string => new URL('.', location.href).href;

const read = <Value>(storage: Storage, key: string): Value | null =>
  JSON.parse(storage.getItem(key) ?? 'null') as Value | null;

/** Leaves for the issuer's page. */
export async function startSso(beyondThisTab: boolean): Promise<void> {
  const { url, ticket } = await callLogin(serverUrl(), 'startBrowserLogin', {
    redirectUri: redirectUriOf(serverUrl()),
  });
  const pending: Pending = { ticket, hash: location.hash, beyondThisTab };
  sessionStorage.setItem(PENDING_KEY, JSON.stringify(pending));
  location.assign(url);
}

/** If the address holds the issuer's answer, keeps the sign-in and goes back to the page that was asked for. */
export async function finishSso(storageFor: (beyondThisTab: boolean) => Storage): Promise<void> {
  if (!location.hash.startsWith(ANSWER)) return;
  const answer = location.hash.slice(ANSWER.length);
  const pending = read<Pending>(sessionStorage, PENDING_KEY);
  sessionStorage.removeItem(PENDING_KEY);
  replaceRoute(pending?.hash || '#/');
  // This tab started no sign-in, as after Back, or on a link that somebody else made.
  if (!pending) return;
  const tokens = await callLogin(serverUrl(), 'finishBrowserLogin', {
    ticket: pending.ticket,
    answer,
  });
  storageFor(pending.beyondThisTab).setItem(LOGIN_KEY, JSON.stringify(loginOf(tokens)));
}

let refreshing: Promise<Login> | undefined;

async function refreshIn(storage: Storage): Promise<Login> {
  const login = read<Login>(storage, LOGIN_KEY);
  if (!login) throw new RollcallError('unauthenticated', 'You have signed out in another tab.');
  if (Date.now() < login.expires) return login;
  const refreshed = await refreshLogin(serverUrl(), login);
  if (storage.getItem(LOGIN_KEY)) storage.setItem(LOGIN_KEY, JSON.stringify(refreshed));
  return refreshed;
}

/** Tabs share a sign-in, and only one may use its refresh token. Plain HTTP has no locks. */
async function freshTokenIn(storage: Storage): Promise<string> {
  const locked = async (): Promise<Login> =>
    isSecureContext
      ? await navigator.locks.request(LOGIN_KEY, () => refreshIn(storage))
      : refreshIn(storage);
  refreshing ??= locked().finally(() => (refreshing = undefined));
  return (await refreshing).token;
}

/** The tokens of the sign-in that is kept in a storage, if one is. */
export function ssoTokensIn(storage: Storage): Omit<ClientOptions, 'url'> | undefined {
  const login = read<Login>(storage, LOGIN_KEY);
  return login ? { token: login.token, freshToken: () => freshTokenIn(storage) } : undefined;
}

/** Forgets the sign-in, and has its refresh token revoked if the server answers. */
export function endSso(storage: Storage): void {
  const refreshToken = read<Login>(storage, LOGIN_KEY)?.refreshToken;
  storage.removeItem(LOGIN_KEY);
  if (refreshToken) callLogin(serverUrl(), 'endLogin', { refreshToken }).catch(() => {});
}
