import 'reflect-metadata';
import { KeyObject, randomUUID, webcrypto } from 'node:crypto';
import { isIP } from 'node:net';
import * as x509 from '@peculiar/x509';

const DAY = 86_400_000;
const EC = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const RSA = {
  name: 'RSASSA-PKCS1-v1_5',
  modulusLength: 2048,
  publicExponent: new Uint8Array([1, 0, 1]),
  hash: 'SHA-256',
};

export const base64 = (text) => Buffer.from(text).toString('base64');

async function sign(request, extensions, issuer) {
  const { commonName, organizations = [], rsa = false } = request;
  const notAfter = request.notAfter ?? new Date(Date.now() + 365 * DAY);
  const notBefore = request.notBefore ?? new Date(Math.min(Date.now(), +notAfter) - DAY);
  const keys =
    request.keys ?? (await webcrypto.subtle.generateKey(rsa ? RSA : EC, true, ['sign', 'verify']));
  const subject = [...organizations.map((name) => ({ O: [name] })), { CN: [commonName] }];
  const certificate = await x509.X509CertificateGenerator.create({
    subject,
    issuer: issuer?.subject ?? subject,
    notBefore,
    notAfter,
    publicKey: keys.publicKey,
    signingKey: (issuer?.keys ?? keys).privateKey,
    signingAlgorithm: EC,
    extensions,
  });
  const cert = `${certificate.toString('pem')}\n`;
  const key = KeyObject.from(keys.privateKey).export({ type: 'pkcs8', format: 'pem' });
  return { subject, keys, cert, key };
}

async function createAuthority(request, parent) {
  const authority = await sign(
    { notAfter: new Date(Date.now() + 3650 * DAY), ...request },
    [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
    parent,
  );
  return {
    cert: authority.cert,
    key: authority.key,
    /** Takes `{commonName, organizations?, hosts?, notBefore?, notAfter?, rsa?}`. */
    async issue(request) {
      const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
      const names = (request.hosts ?? []).map((value) => ({
        type: isIP(value) ? 'ip' : 'dns',
        value,
      }));
      const extensions = [
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([serverAuth, clientAuth]),
        ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
      ];
      const { cert, key } = await sign(request, extensions, authority);
      return { cert, key };
    },
    /** Takes `{commonName?, notAfter?}`. */
    intermediate: (fields = {}) =>
      createAuthority({ commonName: `intermediate-${randomUUID()}`, ...fields }, authority),
    /** The same name and key with another expiry, signed by the same issuer or by `credentialResolver`. */
    reissue: (notAfter, credentialResolver?) =>
      createAuthority(
        { ...request, keys: authority.keys, notAfter },
        credentialResolver?.authority ?? parent,
      ),
    authority,
  };
}

/** A certificate authority whose certificates, in PEM, serve both servers and clients. */
export const createCa = (fields = {}) =>
  createAuthority({ commonName: `ca-${randomUUID()}`, ...fields });
