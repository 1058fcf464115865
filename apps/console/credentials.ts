// A credential is kept for one tab in sessionStorage, or for the device in localStorage.
import type { ClientOptions } from 'rollcall/client';
import { endSso, ssoTokensIn } from './sso.ts';

const KEY = 'rollcall-token';
const SINCE_KEY = 'rollcall-signed-in';

export interface Credential {
  tokens: Omit<ClientOptions, 'url'>;
  /** When it was given to the console. */
  since: number;
  /** Removes this credential from where it is kept, and leaves any other. */
  forget(): void;
}

export const tokenCredential = (token: string, since = Date.now()): Credential => ({
  tokens: { token },
  since,
  forget() {
    for (const storage of [sessionStorage, localStorage])
      if (storage.getItem(KEY) === token) storage.removeItem(KEY);
  },
});

function keptIn(storage: Storage): Credential | undefined {
  const token = storage.getItem(KEY);
  const since = Number(storage.getItem(SINCE_KEY));
  if (token) return tokenCredential(token, since);
  const tokens = ssoTokensIn(storage);
  return tokens && { tokens, since, forget: () => endSso(storage) };
}

/** The tab's own credential, or else the device's. */
export const keptCredential = (): Credential | undefined =>
  keptIn(sessionStorage) ?? keptIn(localStorage);

/** Clears the way for a new sign-in, and returns the storage to keep it in. */
export function emptyStorage(beyondThisTab: boolean): Storage {
  const storage = beyondThisTab ? localStorage : sessionStorage;
  for (const replaced of [sessionStorage, storage]) {
    replaced.removeItem(KEY);
    endSso(replaced);
  }
  storage.setItem(SINCE_KEY, String(Date.now()));
  return storage;
}

export const keepToken = (token: string, beyondThisTab: boolean): void =>
  emptyStorage(beyondThisTab).setItem(KEY, token);
