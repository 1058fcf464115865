import { z } from 'zod';
import type { ClusterClient } from './cluster-client.ts';
import { tokenSchema } from './connection.ts';
import { claimsOf, serviceAccountOf } from './credential.ts';
import { failureOfReply, HEALTHY, type Failure, type Outcome } from './outcome.ts';
import { parseJson } from './parse-json.ts';

/** Kubernetes refuses to issue a token for less. */
const MIN_SECONDS = 600;

const issuedSchema = z.object({ status: z.object({ token: tokenSchema }) });

/**
 * A new token for the service account that the client's own token names, with the same audiences
 * and, by default, the same lifetime. Where the old one never expires, the cluster chooses.
 * A failure that the cluster answered has the answer's `status`.
 */
export async function requestToken(
  client: ClusterClient,
  { seconds }: { seconds?: number },
  timeoutMs: number,
): Promise<Outcome<{ token: string }> | (Failure & { status: number })> {
  const account = serviceAccountOf(client.connection);
  if (!account) {
    return { reason: 'Forbidden', message: "Only a service account's token can be renewed" };
  }
  const { aud, iat, exp, 'kubernetes.io': bound } = claimsOf(client.connection) ?? {};
  const lifetime = seconds ?? (iat && exp ? exp - iat : undefined);
  const request = {
    path: `/api/v1/namespaces/${account.namespace}/serviceaccounts/${account.name}/token`,
    body: JSON.stringify({
      apiVersion: 'authentication.k8s.io/v1',
      kind: 'TokenRequest',
      spec: {
        audiences: aud ?? [],
        // Deleting the Secret that the first token was bound to must revoke its successors too.
        boundObjectRef: bound?.secret && { apiVersion: 'v1', kind: 'Secret', ...bound.secret },
        expirationSeconds:
          lifetime === undefined ? undefined : Math.max(MIN_SECONDS, Math.round(lifetime)),
      },
    }),
    maxBytes: 262_144,
  };
  const outcome = await client.request(request, timeoutMs);
  if (outcome.reason !== 'Healthy') return outcome;
  const issued = outcome.reply.status < 300 && parseJson(issuedSchema, outcome.reply.body);
  if (issued) return { ...HEALTHY, token: issued.status.token };
  const what = `TokenRequest for ${account.namespace}/${account.name}`;
  return { ...failureOfReply(what, outcome.reply), status: outcome.reply.status };
}
