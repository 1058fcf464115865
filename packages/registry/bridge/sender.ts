import { z } from 'zod';
import { cleanText, failureOfError, parseJson, parseRequestPath } from '#kube';
import type { Reply, Send } from '#syncer';
import { unknownCluster } from '../clusters/queries.ts';
import type { Connector } from '../connect/connector.ts';
import { type PooledClient, pooledClientFor } from '../connect/pooled-client.ts';
import { checkNamespaceBound } from '../connect/request-rules.ts';
import { findSealedCluster, type SealedCluster } from '../connect/sealed-cluster.ts';

const MAX_REFUSAL_BYTES = 65_536;
const LONGEST_MESSAGE = 500;
/** A burst of requests shares one reading of the cluster's bound and sealed credential. */
const REUSED_MS = 250;

function unreachable(error: unknown, { connection }: PooledClient): Error {
  const { reason, message } = failureOfError(error, connection);
  return new Error(`${reason}: ${message}`);
}

async function* chunksOf(
  body: AsyncIterable<Uint8Array>,
  client: PooledClient,
): AsyncGenerator<Uint8Array> {
  try {
    yield* body;
  } catch (error) {
    throw unreachable(error, client);
  }
}

/** A refusal's message ends up in a status, so the credential is taken out of it. */
async function cleanRefusal({ status, body }: Reply, client: PooledClient): Promise<Reply> {
  if (status === 401) client.refused();
  let text = '';
  for await (const chunk of body) {
    if ((text += Buffer.from(chunk).toString()).length > MAX_REFUSAL_BYTES) break;
  }
  const said = parseJson(z.object({ message: z.string() }), text)?.message;
  const message = said && cleanText(said, client.connection, LONGEST_MESSAGE);
  return { status, body: [Buffer.from(JSON.stringify({ message }))] };
}

/** Sends requests to a cluster as the gateway does: within its bound, under its present credential. */
export function senderTo(
  parts: Connector,
  cluster: { org: string; name: string; uid: string },
): Send {
  let found: { until: number; sealed: Promise<SealedCluster | undefined> } | undefined;
  function find(): Promise<SealedCluster | undefined> {
    const now = performance.now();
    if (found && now < found.until) return found.sealed;
    const sealed = findSealedCluster(parts.db, cluster.org, cluster.name);
    found = { until: now + REUSED_MS, sealed };
    return sealed;
  }

  return async ({ method, path, body, signal }) => {
    const sealed = await find();
    if (sealed?.state.uid !== cluster.uid) throw unknownCluster(cluster.name);
    const asked = parseRequestPath(path.replace(/\?.*/, ''));
    if (!asked) throw new Error('The name cannot stand in a path. Rename the object.');
    checkNamespaceBound(sealed.state, { ...asked, method, upgrade: false });

    const client = await pooledClientFor(parts, sealed);
    const headers = {
      ...client.headers,
      'user-agent': 'rollcall-bridge',
      'content-type': 'application/json',
    };
    const { statusCode: status, body: stream } = await client.pool.kept
      .request({ method, path: client.pool.basePath + path, headers, body, signal })
      .catch((error: unknown) => Promise.reject(unreachable(error, client)));
    const reply = { status, body: chunksOf(stream, client) };
    return status < 300 ? reply : cleanRefusal(reply, client);
  };
}
