import type { CoreV1Api, NetworkingV1Api, RequestContext } from '@kubernetes/client-node';
import type { ClusterClient } from './cluster-client.ts';
import { FailureError, failureOfReply } from './outcome.ts';

const MAX_REPLY_BYTES = 32 * 2 ** 20;

/** The credential may not read this, or the cluster does not serve it. */
export class NotVisible extends Error {
  readonly missing: boolean;

  constructor(status: 403 | 404) {
    super();
    this.missing = status === 404;
  }
}

/**
 * client-node's clients for reading, over the client: its own HTTP stack would skip the address
 * policy and follow redirects. It takes a second to load, so it is loaded on first use.
 */
export async function typedClients(
  client: ClusterClient,
  timeoutMs: number,
): Promise<{ core: CoreV1Api; networking: NetworkingV1Api }> {
  const k8s = await import('@kubernetes/client-node');

  async function send(request: RequestContext) {
    const { pathname, search } = new URL(request.getUrl());
    const path = pathname + search;
    const outcome = await client.request({ path, maxBytes: MAX_REPLY_BYTES }, timeoutMs);
    if (outcome.reason !== 'Healthy') throw new FailureError(outcome);
    const { status, body } = outcome.reply;
    if (status === 403 || status === 404) throw new NotVisible(status);
    if (status !== 200 || !/^\s*\{/.test(body)) {
      throw new FailureError(failureOfReply(pathname, outcome.reply));
    }
    return new k8s.ResponseContext(
      status,
      { 'content-type': 'application/json' },
      { text: () => Promise.resolve(body), binary: () => Promise.resolve(Buffer.from(body)) },
    );
  }

  const configuration = k8s.createConfiguration({
    // The client adds the server's own path.
    baseServer: new k8s.ServerConfiguration(new URL(client.connection.server).origin, {}),
    httpApi: k8s.wrapHttpLibrary({ send }),
  });
  return {
    core: new k8s.CoreV1Api(configuration),
    networking: new k8s.NetworkingV1Api(configuration),
  };
}
