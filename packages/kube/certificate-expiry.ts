import { X509Certificate } from 'node:crypto';
import { type DetailedPeerCertificate, rootCertificates, type TLSSocket } from 'node:tls';
import { proxySocketOf } from '#outbound';
import { cleanText } from './clean-text.ts';
import type { Connection } from './connection.ts';
import { certificatesIn } from './pem.ts';

/** One of the certificates that a connection relies on. */
export interface CertificateExpiry {
  /** Whose chain it is in. */
  owner: 'server' | 'proxy' | 'client';
  /** A `ca` is one that Rollcall trusts. The rest are sent in the handshake. */
  kind: 'leaf' | 'intermediate' | 'ca';
  subject: string;
  expires: Date;
}

type Chain = { certificate: X509Certificate; kind: CertificateExpiry['kind'] }[];

const MAX_SUBJECT_LENGTH = 100;

let parsedRoots: X509Certificate[] | undefined;
const systemRoots = () => (parsedRoots ??= rootCertificates.map((pem) => new X509Certificate(pem)));

const endOf = ({ validTo }: X509Certificate): number => Date.parse(validTo);

/** A CA that was renewed with its key matches twice, and the later copy takes over. */
function issuerOf(child: X509Certificate, candidates: X509Certificate[]) {
  return candidates
    .filter((issuer) => child.checkIssued(issuer) && child.verify(issuer.publicKey))
    .sort((one, other) => endOf(other) - endOf(one))[0];
}

/** The chain as OpenSSL builds it: it ends at the first trusted issuer, whatever else was sent. */
function chainOf([leaf, ...sent]: X509Certificate[], trusted: X509Certificate[]): Chain {
  const chain: Chain = [];
  for (let certificate = leaf; certificate;) {
    chain.push({ certificate, kind: certificate === leaf ? 'leaf' : 'intermediate' });
    const ca = issuerOf(certificate, trusted);
    if (ca) return [...chain, { certificate: ca, kind: 'ca' }];
    const unused = sent.filter((one) => !chain.some((used) => used.certificate === one));
    certificate = issuerOf(certificate, unused);
  }
  return chain;
}

/** Avoids `getPeerX509Certificate`, which on Node 20 takes the leaf off the socket's chain. */
function servedOn(socket: TLSSocket): X509Certificate[] {
  const served = new Set<DetailedPeerCertificate>();
  let next: DetailedPeerCertificate | undefined = socket.getPeerCertificate(true);
  for (; next?.raw && !served.has(next); next = next.issuerCertificate) served.add(next);
  return [...served].map(({ raw }) => new X509Certificate(raw));
}

function findEarliest(socket: TLSSocket, connection: Connection): CertificateExpiry | undefined {
  const bundle = certificatesIn(connection.caData ?? '');
  const proxy = proxySocketOf(socket);
  const verified = (peer: TLSSocket, trusted: X509Certificate[]) =>
    chainOf(servedOn(peer), trusted).slice(0, connection.insecure ? 1 : undefined);
  const chains: [CertificateExpiry['owner'], Chain][] = [
    ['server', verified(socket, bundle.length > 0 ? bundle : systemRoots())],
    ['proxy', proxy ? verified(proxy, [...bundle, ...systemRoots()]) : []],
    // The leaf's date is the credential's own expiry.
    ['client', chainOf(certificatesIn(connection.certData ?? ''), bundle).slice(1)],
  ];
  const [first] = chains
    .flatMap(([owner, chain]) => chain.map((one) => ({ ...one, owner })))
    .filter(({ certificate }) => !Number.isNaN(endOf(certificate)))
    .sort((one, other) => endOf(one.certificate) - endOf(other.certificate));
  if (!first) return undefined;
  const { owner, kind, certificate } = first;
  // Despite its type, `subject` is undefined for a certificate that has only alternative names.
  const name = (certificate.subject || '').replaceAll('\n', ', ');
  const subject = cleanText(name, connection, MAX_SUBJECT_LENGTH);
  return { owner, kind, subject, expires: new Date(endOf(certificate)) };
}

const known = new WeakMap<TLSSocket, CertificateExpiry | undefined>();

/**
 * The certificate that expires first, among the chains of the server, of an https proxy and of the
 * client certificate. The socket must be open. The first call for a socket costs milliseconds.
 */
export function earliestExpiry(
  socket: TLSSocket,
  connection: Connection,
): CertificateExpiry | undefined {
  if (!known.has(socket)) known.set(socket, findEarliest(socket, connection));
  return known.get(socket);
}

/** The header in which an agent adds `earliestExpiry`, as URL-encoded JSON, to an answer from /version. */
export const CERTIFICATE_HEADER = 'rollcall-certificate';
