import { X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';
import { readSettingFile } from '#runtime';
import { createAuthority, issueServerCertificate, type KeyPair } from '#seal';
import { ensureOwnSecret, openOwnSecret, type Vault } from '../secrets/vault.ts';
import type { WithSettings } from '../store/parts.ts';

/** Sealed in the database, so that every replica serves under the same one. */
const AUTHORITY = 'tls-authority';

export interface ServingCertificate extends KeyPair {
  /** What clients are to trust, in base64; undefined for the system's roots. */
  caData?: string;
}

const pemOf = (setting: string, value: string): string =>
  value.includes('-----BEGIN') ? value : readSettingFile(setting, value);

function certificatesIn(setting: string, pem: string): X509Certificate[] {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g);
  if (!blocks) throw new Error(`${setting} must hold certificates in PEM.`);
  return blocks.map((block) => new X509Certificate(block));
}

async function issued(parts: Vault & WithSettings): Promise<KeyPair & { ca?: string }> {
  const { host, publicUrl } = parts.settings;
  await ensureOwnSecret(parts, AUTHORITY, await createAuthority());
  const authority = await openOwnSecret<KeyPair>(parts, AUTHORITY);
  const publicHost = publicUrl ? new URL(publicUrl).hostname.replace(/^\[|\]$/g, '') : host;
  const hosts = new Set(['localhost', '127.0.0.1', '::1', host, publicHost]);
  return { ...(await issueServerCertificate(authority, [...hosts])), ca: authority.cert };
}

function given(tlsCert: string, tlsKey: string): KeyPair & { ca?: string } {
  const pair = {
    cert: pemOf('ROLLCALL_TLS_CERT', tlsCert),
    key: pemOf('ROLLCALL_TLS_KEY', tlsKey),
  };
  try {
    createSecureContext(pair);
  } catch (cause) {
    throw new Error(
      'ROLLCALL_TLS_CERT and ROLLCALL_TLS_KEY must be a certificate and its key, in PEM.',
      { cause },
    );
  }
  const root = certificatesIn('ROLLCALL_TLS_CERT', pair.cert).find((one) =>
    one.verify(one.publicKey),
  );
  return { ...pair, ca: root?.toString() };
}

/** The operator's certificate as it is now, or a new one from Rollcall's own CA. */
export async function servingCertificate(parts: Vault & WithSettings): Promise<ServingCertificate> {
  const { tlsCert, tlsKey, tlsCa } = parts.settings;
  const { ca: own, ...pair } = tlsCert && tlsKey ? given(tlsCert, tlsKey) : await issued(parts);
  if (tlsCa === 'system') return pair;
  const ca = tlsCa
    ? certificatesIn('ROLLCALL_TLS_CA', pemOf('ROLLCALL_TLS_CA', tlsCa)).join('')
    : own;
  return { ...pair, caData: ca && btoa(ca) };
}
