import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { RollcallClient } from '#client';
import { currentServer, dataFolder, lastServer, readLogin, serverUrl } from './login/saved.ts';
import { freshLogin, signInFirst } from './login/session.ts';
import { readText } from './read-text.ts';

const DEFAULT_URL = 'http://127.0.0.1:7480';

async function readLocal(file: string): Promise<string | undefined> {
  const path = join(dataFolder(), file);
  return existsSync(path) ? (await readText(path)).trim() : undefined;
}

async function givenToken(): Promise<string | undefined> {
  const { ROLLCALL_TOKEN: token, ROLLCALL_TOKEN_FILE: file } = process.env;
  if (token && file) throw new Error('Set ROLLCALL_TOKEN or ROLLCALL_TOKEN_FILE, not both.');
  return file ? (await readText(file)).trim() : token?.trim() || undefined;
}

function canonical(text: string): string | undefined {
  const url = URL.parse(text);
  if (url?.hostname === 'localhost') url.hostname = '127.0.0.1';
  return url?.href;
}

/** The server at which commands act as a signed-in person, if they do. */
export async function signedInServer(): Promise<string | undefined> {
  const url = currentServer();
  return url && (await givenToken()) === undefined && readLogin(url) ? serverUrl(url) : undefined;
}

/** A client with the environment's token, else with a sign-in, else with the data folder's root token. */
export async function connect(): Promise<RollcallClient> {
  const signedIn = await signedInServer();
  if (signedIn) {
    const freshToken = async (): Promise<string> => (await freshLogin(signedIn)).token;
    return new RollcallClient({ url: signedIn, token: await freshToken(), freshToken });
  }

  const url = process.env.ROLLCALL_URL?.trim() || undefined;
  const token = await givenToken();
  if (token !== undefined) {
    const last = lastServer();
    const known = last && readLogin(last) ? last : ((await readLocal('url')) ?? last);
    return new RollcallClient({ url: url ?? known ?? DEFAULT_URL, token });
  }

  // The root token goes to the address that its own server wrote down, and to no other.
  const localUrl = await readLocal('url');
  if (url && (!localUrl || canonical(url) !== canonical(localUrl))) {
    throw new Error(
      'Set ROLLCALL_TOKEN to a token of the server that ROLLCALL_URL names, or run "rollcall login".',
    );
  }
  if (!localUrl) {
    const last = lastServer();
    if (last) throw signInFirst(last);
    throw new Error(
      'No server is known. Start one with "rollcall serve", run "rollcall login URL", or set ROLLCALL_URL and ROLLCALL_TOKEN.',
    );
  }
  const rootToken = await readLocal('root-token');
  if (!rootToken) throw new Error(`Set ROLLCALL_TOKEN to a token of the server at ${localUrl}.`);
  return new RollcallClient({ url: localUrl, token: rootToken });
}
