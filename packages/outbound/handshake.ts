import { once } from 'node:events';
import { isIP, type Socket } from 'node:net';
import tls from 'node:tls';
import { ignoreError } from './dial.ts';

export interface TlsOptions {
  /** The CA to trust, in PEM. It replaces the system's roots, and may be only an intermediate. */
  ca?: string | Buffer;
  cert?: string | Buffer;
  key?: string | Buffer;
  /** Skips every check of the server's certificate. */
  insecure?: boolean;
}

export class HandshakeFailed extends Error {
  override readonly name = 'HandshakeFailed';

  constructor(host: string, cause: Error) {
    // OpenSSL's `message` is a stack of codes and file names; its `reason` is the readable part.
    const detail =
      'library' in cause && 'reason' in cause ? String(cause.reason) : cause.message.trim();
    super(`TLS with ${host} failed: ${detail}`, { cause });
  }
}

const proxySockets = new WeakMap<tls.TLSSocket, tls.TLSSocket>();

/** The connection to the https proxy that carries `socket`, if one does. */
export const proxySocketOf = (socket: tls.TLSSocket): tls.TLSSocket | undefined =>
  proxySockets.get(socket);

/**
 * OpenSSL 3.0 may otherwise pick P-384, which doubles the cost of a handshake. From Node 24 on, the
 * default is quick and post-quantum.
 */
const ecdhCurve =
  Number.parseInt(process.versions.node) < 24 ? 'X25519:P-256:P-384:P-521' : undefined;

const contexts = new WeakMap<TlsOptions, tls.SecureContext>();

/**
 * The TLS context for these options. It is cached, since making one is a fifth of a handshake's cost.
 */
function contextOf(options: TlsOptions): tls.SecureContext {
  const { ca, cert, key } = options;
  // With no CA, the partial-chain flag would copy all the system's roots into the context.
  const context =
    contexts.get(options) ??
    tls.createSecureContext({ ca, cert, key, ecdhCurve, allowPartialTrustChain: !!ca });
  contexts.set(options, context);
  return context;
}

/**
 * Starts TLS on a socket. It never resumes a session, so the certificate is checked against `name`
 * each time.
 */
export async function handshake(
  socket: Socket,
  name: string,
  options: TlsOptions,
  signal: AbortSignal,
): Promise<tls.TLSSocket> {
  let secured: tls.TLSSocket | undefined;
  try {
    secured = tls.connect({
      socket,
      host: name,
      servername: isIP(name) ? undefined : name,
      secureContext: contextOf(options),
      rejectUnauthorized: !options.insecure,
      ALPNProtocols: ['http/1.1'],
    });
    await once(secured.on('error', ignoreError), 'secureConnect', { signal });
    if (socket instanceof tls.TLSSocket) proxySockets.set(secured, socket);
    return secured;
  } catch (error) {
    secured?.destroy();
    socket.destroy();
    const cutOff = !(error instanceof Error) || 'syscall' in error || isReset(error);
    throw cutOff ? error : new HandshakeFailed(name, error);
  }
}

const isReset = (error: Error): boolean => 'code' in error && error.code === 'ECONNRESET';
