import { createContext, use } from 'react';
import { RollcallClient, type Role, type Whoami } from 'rollcall/client';
import { replaceRoute } from './route.ts';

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

export function useHasRole(needs: Exclude<Role, 'viewer'>): boolean {
  const { role } = useSession().caller;
  return role === 'admin' || role === needs;
}

/** The token of a sign-in link, which then leaves the address bar, or else one that was kept. */
export function knownToken(): string | null {
  const [, linked] = /^#token=(.+)/.exec(location.hash) ?? [];
  if (linked) {
    sessionStorage.setItem(KEY, linked);
    replaceRoute('#/');
  }
  return sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);
}

export async function signIn(token: string): Promise<Session> {
  const client = new RollcallClient({ url: new URL('.', location.href).href, token });
  return { client, caller: await client.call('whoami', {}) };
}

export const keepToken = (token: string, beyondThisTab: boolean): void =>
  (beyondThisTab ? localStorage : sessionStorage).setItem(KEY, token);

export function forgetToken(): void {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}
