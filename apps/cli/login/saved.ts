// Where the command line keeps sign-ins. It imports only Node's own modules, to load quickly.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Login } from '#client';

export const dataFolder = (): string =>
  process.env.ROLLCALL_DATA_DIR || join(homedir(), '.rollcall');

export const loginsFolder = (): string => join(dataFolder(), 'logins');

/** The file that names the server of the last `rollcall login`. */
export const lastServerFile = (): string => join(loginsFolder(), 'last-server');

/** One spelling for each server. Other text is left for the client to refuse. */
export const serverUrl = (text: string): string =>
  URL.parse(text.trim())?.href.replace(/\/+$/, '') ?? text;

export const loginFile = (url: string): string =>
  join(loginsFolder(), `${encodeURIComponent(serverUrl(url))}.json`);

export const lastServer = (): string | undefined =>
  existsSync(lastServerFile()) ? readFileSync(lastServerFile(), 'utf8').trim() : undefined;

/** The server whose sign-in a command uses when it is given none. */
export const currentServer = (): string | undefined =>
  process.env.ROLLCALL_URL?.trim() || lastServer();

/** Undefined if nobody is signed in there. A damaged file counts as none, so a new sign-in mends it. */
export function readLogin(url: string): Login | undefined {
  try {
    const login = JSON.parse(readFileSync(loginFile(url), 'utf8')) as Partial<Login>;
    return login.token && login.expires
      ? { ...login, token: login.token, expires: login.expires }
      : undefined;
  } catch {
    return undefined;
  }
}

export const isFresh = ({ expires }: Login): boolean => Date.now() < expires;
