import { connectionSchema, tokenSchema, type Connection } from './connection.ts';
import { KubeconfigRefused } from './kubeconfig-refused.ts';
import { canonicalCa, canonicalClientCertificate } from './pem.ts';
import { canonicalServer } from './server-url.ts';

export interface StaticCredential {
  server: string;
  caData?: string;
  token?: string;
  certData?: string;
  keyData?: string;
}

const PLACEHOLDERS = ['DATA+OMITTED', 'REDACTED'];

function given(value: string | undefined): string | undefined {
  const text = value?.trim();
  if (text && PLACEHOLDERS.includes(text)) {
    throw new KubeconfigRefused(
      `A value reads ${text}, because --raw was left out. ` +
        'Send the output of "kubectl config view --raw --flatten --minify".',
    );
  }
  return text || undefined;
}

/** Checks a server and its credential, and gives each its one spelling. Makes no connection. */
export function connectionFromStatic(input: StaticCredential, { now }: { now: Date }): Connection {
  const server = canonicalServer(input.server.trim());
  const [ca, token, cert, key] = [input.caData, input.token, input.certData, input.keyData].map(
    given,
  );
  if (!token && !cert && !key) {
    throw new KubeconfigRefused(
      'There is no credential. Supply a token, or a client certificate and its key.',
    );
  }
  if (!cert !== !key) {
    throw new KubeconfigRefused(
      `The client ${cert ? 'certificate has no key' : 'key has no certificate'}. Supply both.`,
    );
  }
  if (token && !tokenSchema.safeParse(token).success) {
    throw new KubeconfigRefused(
      'The token must be one line of printable ASCII, 64 KiB at most. Copy it again.',
    );
  }
  return connectionSchema.parse({
    server,
    ...(ca && { caData: canonicalCa(ca) }),
    ...(token && { token }),
    ...(cert && key && canonicalClientCertificate(cert, key, now)),
  });
}
