import { createPrivateKey, X509Certificate, type KeyObject } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { KubeconfigRefused } from './kubeconfig-refused.ts';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;
const MAX_CERTIFICATES = 256;

const encode = (pem: string | Buffer): string => Buffer.from(pem).toString('base64');

function decode(data: string, what: string): string {
  if (data.includes('-----BEGIN')) {
    throw new KubeconfigRefused(`The ${what} is plain PEM. Encode it in base64 first.`);
  }
  return Buffer.from(data, 'base64').toString();
}

function orRefuse<T>(read: () => T, message: string): T {
  try {
    return read();
  } catch {
    throw new KubeconfigRefused(message);
  }
}

function readCertificates(data: string, what: string): [X509Certificate, ...X509Certificate[]] {
  const unreadable = `The ${what} is not base64 of PEM certificates. Copy it again, whole.`;
  const blocks = decode(data, what).match(CERTIFICATE) ?? [];
  if (blocks.length > MAX_CERTIFICATES) {
    throw new KubeconfigRefused(
      `The ${what} holds more than ${MAX_CERTIFICATES} certificates. Keep those of this cluster.`,
    );
  }
  const [first, ...rest] = orRefuse(
    () => blocks.map((pem) => new X509Certificate(pem)),
    unreadable,
  );
  if (!first) throw new KubeconfigRefused(unreadable);
  return [first, ...rest];
}

function readKey(data: string): KeyObject {
  const pem = decode(data, 'client key');
  return orRefuse(
    () => createPrivateKey(pem),
    pem.includes('ENCRYPTED')
      ? 'The client key is encrypted. Remove its passphrase with "openssl pkey".'
      : 'The client key is not base64 of a PEM private key. Copy it again, whole.',
  );
}

/** The certificates of a stored value, which intake has already checked. */
export function certificatesIn(data: string): X509Certificate[] {
  const blocks = Buffer.from(data, 'base64').toString().match(CERTIFICATE) ?? [];
  return blocks.map((pem) => new X509Certificate(pem));
}

/** Written anew from the certificates alone, so a key pasted among them is never published. */
export function canonicalCa(data: string): string {
  return encode(readCertificates(data, 'certificate authority').join(''));
}

export function canonicalClientCertificate(
  certData: string,
  keyData: string,
  now: Date,
): { certData: string; keyData: string } {
  const chain = readCertificates(certData, 'client certificate');
  const privateKey = readKey(keyData);
  if (!chain[0].checkPrivateKey(privateKey)) {
    throw new KubeconfigRefused(
      'The client key does not match the client certificate. Send the pair that belongs together.',
    );
  }
  const expires = new Date(chain[0].validTo);
  if (expires < now) {
    throw new KubeconfigRefused(
      `The client certificate expired on ${expires.toISOString()}. Issue a new one.`,
    );
  }
  const cert = chain.join('');
  const key = privateKey.export({ type: 'pkcs8', format: 'pem' });
  orRefuse(
    () => createSecureContext({ cert, key }),
    'The client certificate is too weak for TLS. Issue one with ECDSA or 2048-bit RSA, and SHA-256.',
  );
  return { certData: encode(cert), keyData: encode(key) };
}
