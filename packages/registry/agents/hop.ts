// The hop from any Rollcall process to the API replica that holds a tunnel. It starts as an upgrade to
// TLS (RFC 2817) on the replica's port. Both ends then prove a key from the vault, with no
// certificate, and run a tunnel whose streams each name one of the replica's.
import { createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { createServer } from 'node:https';
import type { Socket } from 'node:net';
import { connect } from 'node:tls';
import { errorFromAgent, FailureError } from '#kube';
import { ANY_ADDRESS, openSocket } from '#outbound';
import { acceptWebSocket, requestWebSocket, splice, Tunnel, type TunnelStream } from '#tunnel';
import { ensureOwnSecret, openOwnSecret, type Vault } from '../secrets/vault.ts';
import type { HeldTunnels } from './held-tunnels.ts';
import type { Route } from './tunnel-rows.ts';

export const HOP_PATH = '/peer/';

const SECRET = 'peer-key';
const TIMEOUT_MS = 10_000;
const UPGRADE = { connection: 'Upgrade', upgrade: 'TLS/1.2' };
/** TLS 1.3 would fall back to certificates. This suite has none, and has forward secrecy. */
const TLS = { ciphers: 'ECDHE-PSK-CHACHA20-POLY1305', maxVersion: 'TLSv1.2' } as const;

/** Each replica has its own key, so a hop that reaches another one fails. */
async function keyOf(vault: Vault, replica: string): Promise<Buffer> {
  await ensureOwnSecret(vault, SECRET, randomBytes(32).toString('base64'));
  return createHmac('sha256', await openOwnSecret<string>(vault, SECRET))
    .update(replica)
    .digest();
}

export const hopTarget = (uid: string, { number }: Route): string => `${uid} ${number}`;

async function upgradeToTls(socket: Socket, url: URL, signal: AbortSignal): Promise<void> {
  const headers = { host: url.host, ...UPGRADE };
  const sent = request({ path: url.pathname, headers, createConnection: () => socket, signal });
  sent.on('response', ({ statusCode }) =>
    sent.emit('error', new Error(`It answered ${statusCode}`)),
  );
  await once(sent.on('error', ignore).end(), 'upgrade');
}

export async function openHop(vault: Vault, { replica, url: base }: Route): Promise<Tunnel> {
  const psk = await keyOf(vault, replica);
  const url = new URL(base.replace(/\/+$/, '') + HOP_PATH + replica);
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  // An https port's certificate need not name this address: the key is what proves the replica.
  const socket = await openSocket(ANY_ADDRESS, { insecure: true }, url, { signal });
  try {
    await upgradeToTls(socket, url, signal);
    const secured = connect({
      ...TLS,
      socket,
      pskCallback: () => ({ psk, identity: 'rollcall' }),
      checkServerIdentity: () => undefined,
    });
    await once(secured.on('error', ignore), 'secureConnect', { signal });
    return new Tunnel(await requestWebSocket(secured, url, {}, signal), {
      errorOf: errorFromAgent,
      batchOn: secured,
    });
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** Joins a stream from another process to one of the agent's, and passes on how either ends. */
async function forward(held: HeldTunnels, caller: TunnelStream, target: string): Promise<void> {
  const [uid = '', number] = target.split(' ');
  const tunnel = held.find(uid, Number(number));
  if (!tunnel) return void caller.destroy();
  const fail = (error: unknown): void =>
    error instanceof FailureError
      ? caller.fail(JSON.stringify(error.failure))
      : void caller.destroy();
  const left = new AbortController();
  caller.once('close', () => left.abort());
  try {
    const onDialling = (): void => caller.report('Dialling');
    const agent = await tunnel.open({ signal: left.signal, onDialling });
    caller.report('Ready');
    agent.on('error', fail);
    splice(caller, agent);
  } catch (error) {
    fail(error);
  }
}

/** Takes the hops of other processes to this replica. */
export class HopServer {
  readonly #vault: Vault;
  readonly #held: HeldTunnels;
  readonly #sockets = new Set<Socket>();
  #key: Buffer | undefined;
  // It never listens. It is handed each connection after the upgrade.
  readonly #server = createServer({
    ...TLS,
    pskCallback: () => this.#key ?? null,
    handshakeTimeout: TIMEOUT_MS,
  }).on('upgrade', (upgrade: IncomingMessage) => {
    const socket = acceptWebSocket(upgrade);
    if (socket)
      new Tunnel(socket, {
        batchOn: upgrade.socket,
        accept: (...asked) => void forward(this.#held, ...asked),
      });
  });

  constructor(vault: Vault, held: HeldTunnels) {
    this.#vault = vault;
    this.#held = held;
  }

  /** Returns false for a request that is meant for another replica. */
  async accept({ url, socket }: IncomingMessage): Promise<boolean> {
    const { replica } = this.#held;
    if (url !== HOP_PATH + replica) return false;
    this.#key ??= await keyOf(this.#vault, replica);
    if (socket.destroyed) return true;
    this.#sockets.add(socket.once('close', () => this.#sockets.delete(socket)));
    socket.write(
      `HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: ${UPGRADE.upgrade}\r\n\r\n`,
    );
    this.#server.emit('connection', socket);
    return true;
  }

  stop(): void {
    for (const socket of this.#sockets) socket.destroy();
  }
}

function ignore(): void {}
