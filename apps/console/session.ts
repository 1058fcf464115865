import { createContext, use } from 'react';
import {
  type ClientOptions,
  holdsRole,
  type Labels,
  RollcallClient,
  type Role,
  type Whoami,
} from 'rollcall/client';
import { replaceRoute } from './route.ts';
import { endSso, finishSso, serverUrl, ssoTokensIn } from './sso.ts';

const KEY = 'rollcall-token';

export interface Session {
  client: RollcallClient;
  caller: Whoami;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = use(SessionContext);
  if (!session) throw new Error('Nobody is signed in.');
  return session;
}

/** Whether the caller has a role anywhere or, given its labels, on one cluster. */
export const useHasRole = (needs: Exclude<Role, 'viewer'>, labels?: Labels): boolean =>
  holdsRole(useSession().caller, needs, labels);

export async function signIn(tokens: Omit<ClientOptions, 'url'>): Promise<Session> {
  const client = new RollcallClient({ url: serverUrl(), ...tokens });
  return { client, caller: await client.call('whoami', {}) };
}

function tokensIn(storage: Storage): Omit<ClientOptions, 'url'> | undefined {
  const token = storage.getItem(KEY);
  return token ? { token } : ssoTokensIn(storage);
}

/**
 * Signs in with what the address brings, which then leaves it: a link's token or an issuer's answer.
 * Otherwise it uses what was kept, if anything was.
 */
export async function resumeSession(): Promise<Session | undefined> {
  const [, linked] = /^#token=(.+)/.exec(location.hash) ?? [];
  if (linked) {
    sessionStorage.setItem(KEY, linked);
    replaceRoute('#/');
  }
  if (await finishSso())
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
  const tokens = tokensIn(sessionStorage) ?? tokensIn(localStorage);
  return tokens && signIn(tokens);
}

export const keepToken = (token: string, beyondThisTab: boolean): void =>
  (beyondThisTab ? localStorage : sessionStorage).setItem(KEY, token);

export function forgetToken(): void {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
  endSso();
}
