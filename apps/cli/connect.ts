import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { RollcallClient } from '#client';
import { readText } from './read-text.ts';

const DEFAULT_URL = 'http://127.0.0.1:7480';

async function readLocal(file: string): Promise<string | undefined> {
  const path = join(process.env.ROLLCALL_DATA_DIR || join(homedir(), '.rollcall'), file);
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

/** A client for the server that the environment names, else for the one on the data folder. */
export async function connect(): Promise<RollcallClient> {
  const url = process.env.ROLLCALL_URL?.trim() || undefined;
  const token = await givenToken();
  if (token !== undefined) {
    return new RollcallClient({ url: url ?? (await readLocal('url')) ?? DEFAULT_URL, token });
  }

  // The root token goes to the address that its own server wrote down, and to no other.
  const localUrl = await readLocal('url');
  if (url && (!localUrl || canonical(url) !== canonical(localUrl))) {
    throw new Error('Set ROLLCALL_TOKEN to a token of the server that ROLLCALL_URL names.');
  }
  if (!localUrl) {
    throw new Error(
      'No server is known. Start one with "rollcall serve", or set ROLLCALL_URL and ROLLCALL_TOKEN.',
    );
  }
  const rootToken = await readLocal('root-token');
  if (!rootToken) throw new Error(`Set ROLLCALL_TOKEN to a token of the server at ${localUrl}.`);
  return new RollcallClient({ url: localUrl, token: rootToken });
}
