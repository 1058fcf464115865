import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { z } from 'zod';
import { type Connection, tokenSchema } from './connection.ts';
import { codeOf } from './outcome.ts';
import { parseJson } from './parse-json.ts';
import type { ExecProvider } from './providers.ts';

const DEADLINE_MS = 10_000;
const MAX_OUTPUT_BYTES = 256 * 1024;

export interface Issued {
  secret: Pick<Connection, 'token' | 'certData' | 'keyData'>;
  /** In milliseconds; Infinity if it states no end. */
  expires: number;
}

const pemSchema = z.string().transform((pem) => Buffer.from(pem).toString('base64'));
const outputSchema = z.object({
  apiVersion: z.string(),
  status: z
    .object({
      token: tokenSchema,
      clientCertificateData: pemSchema,
      clientKeyData: pemSchema,
      expirationTimestamp: z.iso.datetime({ offset: true }).nullable(),
    })
    .partial()
    .refine((status) => status.token ?? (status.clientCertificateData && status.clientKeyData)),
});

/** Of Rollcall's own variables, which hold its keys, a plugin gets PATH alone. */
function environmentOf(provider: ExecProvider, connection: Connection): NodeJS.ProcessEnv {
  const { apiVersion, env, provideClusterInfo } = provider.execConfig;
  const operators = Object.fromEntries(env?.map(({ name, value }) => [name, value]) ?? []);
  const tenants = connection.provider?.env;
  const cluster = {
    server: connection.server,
    'certificate-authority-data': connection.caData,
    'tls-server-name': connection.tlsServerName,
    'proxy-url': connection.proxyUrl,
    config: connection.provider?.config,
  };
  const spec = { interactive: false, cluster: provideClusterInfo ? cluster : undefined };
  return {
    PATH: process.env.PATH,
    ...(provider.profileSourcedEnvVarsPolicy === 'Replace'
      ? { ...operators, ...tenants }
      : { ...tenants, ...operators }),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
  };
}

function describeFailure(error: unknown): string {
  const { code, signal, killed } = Object(error) as Record<string, string | undefined>;
  if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
    return `printed over ${MAX_OUTPUT_BYTES / 1024} KiB`;
  return killed ? `took over ${DEADLINE_MS / 1000}s` : `ended with ${code ?? signal}`;
}

/** Runs a plugin once. What it prints may hold a secret, so no error quotes it. */
export async function runProvider(provider: ExecProvider, connection: Connection): Promise<Issued> {
  const { apiVersion, command, args } = provider.execConfig;
  const failure = (what: string, error?: unknown) =>
    Object.assign(new Error(`The credential provider ${provider.name} ${what}.`), {
      code: codeOf(error),
    });
  const running = promisify(execFile)(
    command,
    [...(args ?? []), ...(connection.provider?.args ?? [])],
    {
      env: environmentOf(provider, connection),
      timeout: DEADLINE_MS,
      killSignal: 'SIGKILL',
      maxBuffer: MAX_OUTPUT_BYTES,
    },
  );
  running.child.stdin?.end();
  const { stdout } = await running.catch((error: unknown) => {
    throw failure(describeFailure(error), error);
  });
  const output = parseJson(outputSchema, stdout);
  if (output?.apiVersion !== apiVersion)
    throw failure(`printed no ExecCredential of ${apiVersion}`);
  const { token, clientCertificateData, clientKeyData, expirationTimestamp } = output.status;
  return {
    secret: { token, certData: clientCertificateData, keyData: clientKeyData },
    expires: expirationTimestamp ? Date.parse(expirationTimestamp) : Infinity,
  };
}
