import { readFile } from 'node:fs/promises';
import { rootCertificates } from 'node:tls';
import { decodeBuffer } from 'encoding-sniffer';
import { codeOf, isToken } from '#kube/core';
import { cidrContains, environmentProxy, type RouteOptions } from '#outbound';
import { AGENT_PATH } from '#tunnel';

/** How to reach Rollcall. */
export interface Settings {
  url: URL;
  token: string;
  route: RouteOptions;
}

type Env = NodeJS.ProcessEnv;

const isLoopback = (host: string): boolean =>
  host === 'localhost' || host === '[::1]' || cidrContains('127.0.0.0/8', host);

function urlOf({ ROLLCALL_URL: text = '' }: Env): URL {
  const url = URL.parse(text.trim());
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.search || url.hash) {
    throw new Error(
      'Set ROLLCALL_URL to the address of Rollcall, such as https://rollcall.example.com.',
    );
  }
  if (url.protocol === 'http:' && !isLoopback(url.hostname)) {
    throw new Error(
      'ROLLCALL_URL must start with https://. Plain http:// is accepted for loopback only, since anyone on the way could use the cluster.',
    );
  }
  url.pathname = url.pathname.replace(/\/+$/, '') + AGENT_PATH;
  return url;
}

async function readNamedFile(env: Env, variable: string): Promise<string | undefined> {
  const path = env[variable]?.trim();
  if (!path) return undefined;
  const bytes = await readFile(path).catch((cause: unknown) => {
    throw new Error(`Cannot read ${variable}, ${path} (${codeOf(cause)}).`, { cause });
  });
  return decodeBuffer(bytes, { transportLayerEncodingLabel: 'utf-8' });
}

async function tokenOf(env: Env): Promise<string> {
  if (env.ROLLCALL_AGENT_TOKEN && env.ROLLCALL_AGENT_TOKEN_FILE)
    throw new Error('Set ROLLCALL_AGENT_TOKEN or ROLLCALL_AGENT_TOKEN_FILE, not both.');
  const text = (await readNamedFile(env, 'ROLLCALL_AGENT_TOKEN_FILE')) ?? env.ROLLCALL_AGENT_TOKEN;
  const token = text?.trim() ?? '';
  if (isToken(token)) return token;
  throw new Error(
    "Set ROLLCALL_AGENT_TOKEN, or ROLLCALL_AGENT_TOKEN_FILE, to the one line of the cluster's agent token.",
  );
}

/** The CA is trusted beside the system's roots, so that Rollcall can move to a public certificate. */
async function caOf(env: Env): Promise<string | undefined> {
  const pem = await readNamedFile(env, 'ROLLCALL_CA_FILE');
  if (pem === undefined) return undefined;
  if (pem.includes('-----BEGIN CERTIFICATE-----')) return [...rootCertificates, pem].join('\n');
  throw new Error('ROLLCALL_CA_FILE must hold certificates in PEM.');
}

/** Read for each connection, so that a new token or CA in a mounted file needs no restart. */
export async function readSettings(env: Env): Promise<Settings> {
  const url = urlOf(env);
  const route = { ca: await caOf(env), proxyUrl: environmentProxy(url.href, env) };
  return { url, token: await tokenOf(env), route };
}
