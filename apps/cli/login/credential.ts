import type { Login } from '#client';
import { currentServer, isFresh, readLogin } from './saved.ts';

export const EXEC_API_VERSION = 'client.authentication.k8s.io/v1';

/** The saved sign-in of a server, if it needs no refresh. */
export function savedCredential(url = currentServer()): Login | undefined {
  const login = url === undefined ? undefined : readLogin(url);
  return login && isFresh(login) ? login : undefined;
}

/** Prints what kubectl expects of an exec plugin. */
export function printCredential({ token, expires }: Login): void {
  const status = { token, expirationTimestamp: new Date(expires).toISOString() };
  process.stdout.write(
    `${JSON.stringify({ apiVersion: EXEC_API_VERSION, kind: 'ExecCredential', status })}\n`,
  );
}
