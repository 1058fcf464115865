import { useSyncExternalStore } from 'react';
import { isTransient, RollcallClient } from 'rollcall/client';
import {
  type Credential,
  emptyStorage,
  keepToken,
  keptCredential,
  tokenCredential,
} from './credentials.ts';
import { queries } from './queries.ts';
import { replaceRoute } from './route.ts';
import type { Session } from './session.ts';
import { finishSso, serverUrl } from './sso.ts';

const RETRY_MS = 2000;
const SIGNED_OUT = 'You signed out in another tab.';

type SignInState =
  { step: 'connecting' | 'signedOut'; error?: unknown } | { step: 'signedIn'; session: Session };

let state: SignInState = { step: 'connecting' };
const changes = new EventTarget();

function setState(next: SignInState): void {
  state = next;
  changes.dispatchEvent(new Event('change'));
}

function subscribe(listener: () => void): () => void {
  changes.addEventListener('change', listener);
  return () => changes.removeEventListener('change', listener);
}

export const useSignInState = (): SignInState => useSyncExternalStore(subscribe, () => state);

const currentSession = (): Session | undefined =>
  state.step === 'signedIn' ? state.session : undefined;

async function openSession(credential: Credential): Promise<Session> {
  const client = new RollcallClient({ url: serverUrl(), ...credential.tokens });
  return { credential, client, caller: await client.call('whoami', {}) };
}

// A sign-out is written down, so that it also ends a tab that is away or still connecting.
const signOutKey = ({ caller }: Session): string =>
  `rollcall-signed-out ${caller.org} ${caller.actor}`;
const hasSignedOut = (session: Session): boolean =>
  Number(localStorage.getItem(signOutKey(session))) > session.credential.since;

function enter(session: Session): void {
  queries.clear();
  setState({ step: 'signedIn', session });
  followSignOuts();
}

/** Ends this tab's session, as when the server refuses its credential. */
export function endSession(error?: unknown): void {
  currentSession()?.credential.forget();
  queries.clear();
  setState({ step: 'signedOut', error });
}

export async function signInWithToken(token: string, beyondThisTab: boolean): Promise<void> {
  const session = await openSession(tokenCredential(token));
  keepToken(token, beyondThisTab);
  enter(session);
}

let attempts = 0;

/**
 * Signs in with what the address brings, a link's token or an issuer's answer, or else with what was
 * kept. It tries until the server answers. A link replaces nothing until it has proved good.
 */
export async function resumeSession(): Promise<void> {
  const attempt = ++attempts;
  const [, linked] = /^#token=(.+)/.exec(location.hash) ?? [];
  setState({ step: 'connecting' });
  try {
    await finishSso(emptyStorage);
  } catch (error) {
    return setState({ step: 'signedOut', error });
  }
  const credential = linked ? tokenCredential(linked) : keptCredential();
  if (!credential) return setState({ step: 'signedOut' });

  for (;;) {
    const outcome = await openSession(credential).catch((error: unknown) => ({ error }));
    if (attempt !== attempts) return;
    if ('error' in outcome && isTransient(outcome.error)) {
      setState({ step: 'connecting', error: outcome.error });
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      continue;
    }
    if (location.hash.startsWith('#token=')) replaceRoute('#/');
    if ('error' in outcome) {
      credential.forget();
      return setState({ step: 'signedOut', error: outcome.error });
    }
    if (linked) keepToken(linked, false);
    return enter(outcome);
  }
}

// A sign-in link pasted into an open tab changes only the hash, and does not reload the page.
addEventListener('hashchange', () => void (location.hash.startsWith('#token=') && resumeSession()));

/** Asks again what a person may do, since grants come and go. */
export async function refreshCaller(): Promise<void> {
  const session = currentSession();
  if (!session?.caller.grants) return;
  const caller = await session.client.call('whoami', {}).catch(() => undefined);
  if (caller && currentSession()?.client === session.client)
    setState({ step: 'signedIn', session: { ...session, caller } });
}

/** Signs out this tab, and every other that is signed in as the same caller. */
export function signOut(): void {
  const session = currentSession();
  if (session) localStorage.setItem(signOutKey(session), String(Date.now()));
  endSession();
}

function followSignOuts(): void {
  const session = currentSession();
  if (session && hasSignedOut(session)) endSession(SIGNED_OUT);
}
addEventListener('storage', followSignOuts);
addEventListener('pageshow', followSignOuts);
