import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { join } from 'node:path';
import type { Connection } from './connection.ts';
import { KubeconfigRefused } from './kubeconfig-refused.ts';
import { codeOf, OUT_OF_RESOURCES } from './outcome.ts';
import { canonicalCa } from './pem.ts';
import type { Issued } from './run-provider.ts';
import { canonicalServer } from './server-url.ts';
import { isToken } from './token.ts';

/** The kubelet replaces a projected token minutes before it expires. */
const REREAD_MS = 60_000;

/** The cluster that this process runs in. `folder` holds its service account's files. */
export async function connectionInCluster(folder: string): Promise<Connection> {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  const ca = await readFile(join(folder, 'ca.crt'), 'base64').catch(() => undefined);
  if (!host || !ca) {
    throw new KubeconfigRefused(
      'Rollcall does not run in a pod with a service account token mounted. Mount one, or send a kubeconfig.',
    );
  }
  const server = canonicalServer(`https://${isIPv6(host) ? `[${host}]` : host}:${port}`);
  return { server, caData: canonicalCa(ca), inCluster: true };
}

export async function readProjectedToken(folder: string): Promise<Issued> {
  const text = await readFile(join(folder, 'token'), 'utf8').catch((error: unknown) => {
    if (OUT_OF_RESOURCES.test(codeOf(error))) throw error;
    return '';
  });
  const token = text.trim();
  if (!isToken(token))
    throw new Error("The token of Rollcall's own service account cannot be read.");
  return { secret: { token }, expires: Date.now() + REREAD_MS };
}
