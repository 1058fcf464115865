import { randomUUID } from 'node:crypto';
import { type ClusterSettings, type Registration, RollcallError } from '#contract';
import {
  agentConnection,
  type Connection,
  connectionFromKubeconfig,
  connectionFromProvider,
  connectionFromStatic,
  connectionInCluster,
  KubeconfigRefused,
} from '#kube';
import { authorize, type Principal } from '../access/principal.ts';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { settingsOf } from '../clusters/decide.ts';
import { loadCluster } from '../clusters/projection.ts';
import type { Connector } from '../connect/connector.ts';
import { type Credential, fingerprint, openCredential } from '../connect/credential.ts';
import { type SealedSecret, sealSecret, type Vault } from '../secrets/vault.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import { checkProviderUse, checkSettings } from './escalation.ts';

/** What a registration will store, if the name is still as `seen` once the log is locked. */
export interface Plan {
  seen: ClusterState | undefined;
  /** The connection that will be in force. */
  connection: Connection;
  /** Undefined when the credential is the one already stored. */
  secret: SealedSecret | undefined;
  /** Whether the name gets a server, or a provider's credential, that it did not have. */
  redirects: boolean;
}

/** Undefined for a cluster with an agent, which brings no credential. */
export async function readConnection(
  {
    settings,
    clock,
    credentialResolver,
  }: Pick<Store, 'clock'> & Pick<Connector, 'credentialResolver'> & WithSettings,
  principal: Principal,
  body: Registration,
): Promise<Connection | undefined> {
  if (body.agent) return undefined;
  const now = new Date(clock.now());
  const { kubeconfig = '', context, server, tlsServerName, proxyUrl } = body;
  const { allowInsecureTls } = settings;
  try {
    if (body.inCluster) {
      authorize(principal, 'operator', 'inCluster');
      return await connectionInCluster(settings.serviceAccountDir);
    }
    if (body.credentialProvider) {
      return connectionFromProvider(credentialResolver.providers, {
        ...body.credentialProvider,
        org: principal.org,
      });
    }
    if (body.static) return connectionFromStatic(body.static, { now });
    return connectionFromKubeconfig(kubeconfig, {
      context,
      server,
      tlsServerName,
      proxyUrl,
      allowInsecureTls,
      now,
    });
  } catch (error) {
    if (!(error instanceof KubeconfigRefused)) throw error;
    throw new RollcallError('kubeconfig_refused', error.message);
  }
}

/** Omitted fields keep their values, except that a stated expiry goes with its credential. */
export function wantedSettings(
  current: ClusterState | undefined,
  body: Registration,
  plan: Plan,
): ClusterSettings {
  const reset = plan.secret ? { credentialExpires: null } : {};
  return settingsOf({ ...current, ...reset, ...body });
}

const route = (connection: Partial<Connection>): string =>
  JSON.stringify([connection.server, connection.proxyUrl, connection.tlsServerName]);

export async function planRegistration(
  parts: Vault,
  principal: Principal,
  body: Registration,
  given: Connection | undefined,
): Promise<Plan> {
  const { org } = principal;
  const seen = await loadCluster(parts.db, org, body.name);
  const opened = seen && (await openCredential(parts, seen));
  const stored = opened && 'value' in opened ? opened.value : undefined;
  const binding = {
    org,
    uid: seen?.uid ?? randomUUID(),
    generation: (seen?.credential.generation ?? 0) + 1,
  };
  const connection = given ?? agentConnection(binding.uid);
  const credential: Credential = { connection, origin: fingerprint(connection) };

  const moves = route(stored?.connection ?? { server: seen?.endpoint }) !== route(connection);
  const borrows =
    connection.provider !== undefined &&
    (moves || JSON.stringify(stored?.connection.provider) !== JSON.stringify(connection.provider));
  const plan: Plan =
    stored?.origin === credential.origin
      ? { seen, connection: stored.connection, secret: undefined, redirects: false }
      : {
          seen,
          connection,
          secret: sealSecret(parts, binding, credential),
          redirects: moves || borrows,
        };

  const wanted = wantedSettings(seen, body, plan);
  await checkSettings(parts.db, principal, seen, wanted);
  if (seen && body.agent && body.force)
    authorize(principal, 'admin', 'Letting an agent join from another cluster');
  if (seen && moves) authorize(principal, 'admin', "Changing a cluster's server");
  if (borrows) await checkProviderUse(parts.db, principal, wanted);
  return plan;
}
