import { IncomingMessage, ServerResponse } from 'node:http';
import { RollcallError } from '#contract';
import { parseRequestPath } from '#kube';
import type { Principal } from '#registry/access';
import { unknownCluster } from '#registry/clusters';
import * as gateway from '#registry/gateway';
import { repeat } from '#runtime';
import type { Door } from '../door.ts';
import { answerWithStatus } from '../kubernetes/status.ts';
import { SANDBOX } from './headers.ts';
import { relay } from './relay.ts';

const REVIEW_MS = 2000;
const REVIEW_AFTER_CHANGE_MS = 200;

export const isForGateway = ({ url }: IncomingMessage): boolean =>
  url?.startsWith('/k8s/') ?? false;

/**
 * Node asks this whether to hand over the socket. Any other upgrade, such as the h2c that Java's
 * client offers, must stay an ordinary request.
 */
export class UpgradableRequest extends IncomingMessage {
  declare offered?: boolean;

  get upgrade(): boolean {
    return (
      Boolean(this.offered) &&
      isForGateway(this) &&
      /^(websocket|spdy\/)/i.test(this.headers.upgrade ?? '')
    );
  }

  set upgrade(offered: boolean) {
    this.offered = offered;
  }
}

interface Call {
  org: string;
  cluster: string;
  /** The path and the query for the cluster, as they came. */
  target: string;
  asked: gateway.GatewayRequest;
}

function parseCall({ url = '', method = '' }: IncomingMessage, upgrade: boolean): Call {
  const [, org = '', cluster = '', path = '', query = ''] =
    /^\/k8s\/([^/?]*)\/?([^/?]*)([^?]*)(.*)$/.exec(url) ?? [];
  const parsed = parseRequestPath(path || '/');
  if (!parsed) {
    throw new RollcallError(
      'invalid_request',
      'The path has a dot segment, a doubled or encoded slash, or a stray character. Write it plainly.',
    );
  }
  return { org, cluster, target: (path || '/') + query, asked: { ...parsed, method, upgrade } };
}

export type Gateway = (
  request: IncomingMessage,
  response: ServerResponse,
  upgrade: boolean,
) => void;

/** Serves /k8s/{org}/{name}. It stands before Express, since it needs the path as it came. */
export function createGateway({ registry, admit, recheck, stopping }: Door): Gateway {
  const record = gateway.accessRecorder(registry);
  /** Each open reply, and the check that its caller may still have it. */
  const open = new Map<ServerResponse, () => Promise<unknown>>();

  /** The caller and the cluster are looked up together, so that they share one query. */
  async function permit(
    caller: Promise<Principal>,
    { org, cluster, asked }: Call,
  ): Promise<{ principal: Principal; destination: gateway.Destination }> {
    const [principal, destination] = await Promise.all([
      caller,
      gateway.findDestination(registry, org, cluster),
    ]);
    if (destination?.org !== principal.org) throw unknownCluster(cluster);
    gateway.checkReach(principal, destination.state, asked);
    gateway.checkNamespaceBound(destination.state, asked);
    return { principal, destination };
  }

  async function serve(
    request: IncomingMessage,
    response: ServerResponse,
    upgrade: boolean,
  ): Promise<void> {
    const call = parseCall(request, upgrade);
    const { principal, destination } = await permit(admit(request), call);
    const { uid } = destination.state;
    const line = await gateway.openLine(registry, destination);
    await record(principal, destination.state, call.asked);
    if (response.destroyed) return;
    open.set(response, async () => {
      const { state } = (await permit(recheck(request), call)).destination;
      if (state.uid !== uid) throw unknownCluster(state.name);
    });
    response.on('close', () => open.delete(response));
    relay(line, call.target, request, response, upgrade);
  }

  // While the database is away nothing can be revoked either, so streams stay open.
  const review = repeat('review streams', REVIEW_MS, registry.log, () =>
    Promise.all(
      [...open].map(([response, check]) =>
        check().catch((error: unknown) => {
          if (!(error instanceof RollcallError)) registry.reportError('review streams', error);
          else if (error.code !== 'unavailable') response.destroy();
        }),
      ),
    ),
  );
  registry.tail.onMove(() => review.hurry(REVIEW_AFTER_CHANGE_MS));
  stopping.addEventListener('abort', () => {
    void review.stop();
    for (const response of open.keys()) if (response.headersSent) response.destroy();
  });

  return (request, response, upgrade) => {
    for (const [name, value] of Object.entries(SANDBOX)) response.setHeader(name, value);
    serve(request, response, upgrade).catch((error: unknown) =>
      answerWithStatus(response, error, registry.log),
    );
  };
}

/** A response on the socket of an upgrade, for the answers that are not a 101. */
export function responseTo(request: IncomingMessage, head: Buffer): ServerResponse {
  const { socket } = request;
  const response = new ServerResponse(request);
  socket.on('error', () => socket.destroy()).unshift(head);
  socket.on('drain', () => response.emit('drain'));
  response.shouldKeepAlive = false;
  response.assignSocket(socket);
  return response.on('finish', () => socket.destroySoon());
}
