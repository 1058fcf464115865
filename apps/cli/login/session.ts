import { closeSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Login, refreshLogin, RollcallError } from '#client';
import { isFresh, lastServerFile, loginFile, loginsFolder, readLogin } from './saved.ts';

const LOCK_RETRY_MS = 25;

/** Runs work while no other process changes a server's sign-in. The system drops the lock on any exit. */
async function withLock<Result>(
  url: string,
  work: () => Promise<Result> | Result,
): Promise<Result> {
  const { tryLock } = await import('fs-native-extensions');
  mkdirSync(loginsFolder(), { recursive: true, mode: 0o700 });
  const descriptor = openSync(`${loginFile(url)}.lock`, 'a', 0o600);
  try {
    while (!tryLock(descriptor)) await sleep(LOCK_RETRY_MS);
    return await work();
  } finally {
    closeSync(descriptor);
  }
}

async function writePrivate(path: string, text: string): Promise<void> {
  const { default: writeFile } = await import('write-file-atomic');
  await writeFile(path, `${text}\n`, { mode: 0o600 });
}

/** Keeps a new sign-in, and makes its server the one that commands use. */
export const saveLogin = (url: string, login: Login): Promise<void> =>
  withLock(url, async () => {
    await writePrivate(loginFile(url), JSON.stringify(login));
    await writePrivate(lastServerFile(), url);
  });

/** Removes a sign-in from this machine, and returns it. */
export const forgetLogin = (url: string): Promise<Login | undefined> =>
  withLock(url, () => {
    const login = readLogin(url);
    rmSync(loginFile(url), { force: true });
    return login;
  });

export const signInFirst = (url: string, cause = 'You are not signed in.'): RollcallError =>
  new RollcallError('unauthenticated', `${cause} Run "rollcall login ${url}".`);

/**
 * A server's sign-in with a token that has not expired. Of many processes that find it expired, one
 * refreshes it, and the others use the result.
 */
export async function freshLogin(url: string): Promise<Login> {
  const seen = readLogin(url);
  if (!seen) throw signInFirst(url);
  if (isFresh(seen)) return seen;
  return withLock(url, async () => {
    const current = readLogin(url);
    if (!current) throw signInFirst(url);
    if (current.token !== seen.token) return current;
    const refreshed = await refreshLogin(url, current).catch((error: unknown) => {
      const hasEnded = error instanceof RollcallError && error.code === 'unauthenticated';
      throw hasEnded ? signInFirst(url, error.message.replace(/ Sign in again\.$/, '')) : error;
    });
    await writePrivate(loginFile(url), JSON.stringify(refreshed));
    return refreshed;
  });
}
