import { type RegisteredCluster, type Registration, RollcallError } from '#contract';
import type { Principal } from '../access/principal.ts';
import { isConfined } from '../access/rights.ts';
import { NOT_JOINED } from '../agents/agent-dialer.ts';
import { forceNextIdentity, forgetAgents, issueAgentToken } from '../agents/tokens.ts';
import { about, type ClusterState } from '../clusters/cluster-state.ts';
import { checkIdentity } from '../clusters/decide.ts';
import { loadByIdentity, loadCluster } from '../clusters/projection.ts';
import { readCluster } from '../clusters/queries.ts';
import type { Connector } from '../connect/connector.ts';
import { type CredentialDates, credentialDates } from '../connect/credential-dates.ts';
import { publicFacts } from '../connect/credential.ts';
import { withClientFor } from '../connect/with-client.ts';
import type { Look } from '../health/checks/decide.ts';
import type { WithChecks } from '../health/checks/look.ts';
import { lookNow, recordLookNow } from '../health/checks/on-request.ts';
import { startHealth } from '../health/health-rows.ts';
import { recordInventory } from '../health/inventory.ts';
import { probeTiming } from '../health/probe-timing.ts';
import { reviewFreshness } from '../health/review-freshness.ts';
import { type SealedSecret, storeSecret } from '../secrets/vault.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import { writeDryRun, write, type Writer } from '../store/write.ts';
import { applySettings, clearDefault } from './apply-settings.ts';
import { checkJoiningBridges } from './bridge-escalation.ts';
import {
  type Plan,
  planRegistration,
  readConnection,
  wantedSettings,
} from './plan-registration.ts';
import { rotateCredential } from './rotate-credential.ts';
import { type Verification, verifyCluster } from './verify-cluster.ts';

/** What a cluster showed when it was asked. */
export type Found = Verification & { look: Look };

/** An import source that registers a cluster, and its own rules, which run under the lock. */
interface Importer {
  name: string;
  check(writer: Writer, current: ClusterState | undefined, found: Found | undefined): Promise<void>;
}

/** A request, and what its slow work found. */
interface Attempt {
  principal: Principal;
  body: Registration;
  plan: Plan;
  /** Undefined for a cluster with an agent, or one that is away and gets no new credential. */
  found: Found | undefined;
  /** The import source that asks, if one does. */
  source: Importer | undefined;
}

/** What stands in for the verification of a new cluster whose agent has yet to connect. */
const NOT_SEEN = {
  inventory: {
    identity: null,
    kubernetesVersion: '',
    nodes: null,
    nvidiaGpu: null,
    amdGpu: null,
    ingressClasses: null,
  },
  round: { ...NOT_JOINED, latencyMs: 0 },
};

function datesOf({ time }: Writer, { connection }: Plan, found?: Verification): CredentialDates {
  const clock = found?.clock;
  const clusterNow = clock ? clock.time + performance.now() - clock.readAt : +time;
  return credentialDates(connection, +time, clusterNow);
}

async function registerNew(
  writer: Writer,
  { principal, body, plan, found, source }: Attempt,
  secret: SealedSecret,
): Promise<void> {
  const { inventory, round } = found ?? NOT_SEEN;
  const settings = wantedSettings(undefined, body, plan);
  const cluster = { name: body.name, uid: secret.uid, probe: settings.probe };
  const dates = datesOf(writer, plan, found);
  const facts = publicFacts(plan.connection, dates, secret.generation, writer.time);
  await checkJoiningBridges(writer, principal, { name: body.name, ...settings });
  if (settings.default) await clearDefault(writer, principal);
  await writer.append([
    {
      type: 'ClusterRegistered',
      ...about(cluster),
      data: { ...facts, ...settings, ...inventory, source: source?.name ?? null },
    },
  ]);
  await storeSecret(writer.tx, secret);
  await startHealth(writer, cluster, dates, round);
}

/** Returns the first token of a cluster that gets an agent. One that loses its agent loses its tokens. */
async function registerAgent({ tx }: Writer, { body, plan }: Attempt): Promise<string | undefined> {
  const { connection, secret, seen } = plan;
  if (secret && seen?.credential.kind === 'agent') await forgetAgents(tx, [seen.uid]);
  if (!connection.agent) return undefined;
  const token = secret && (await issueAgentToken(tx, secret.uid, secret.generation));
  if (body.force) await forceNextIdentity(tx, connection.agent);
  return token;
}

/** Stores a registration under the lock. Returns undefined if the credential changed since the plan. */
async function commit(
  parts: WithSettings & WithChecks,
  writer: Writer,
  attempt: Attempt,
): Promise<RegisteredCluster | undefined> {
  const { principal, body, plan, found } = attempt;
  const { seen, secret } = plan;
  const current = await loadCluster(writer.tx, writer.org, body.name);
  if (
    current?.uid !== seen?.uid ||
    current?.credential.generation !== seen?.credential.generation
  ) {
    return undefined;
  }

  await attempt.source?.check(writer, current, found);
  const settings = wantedSettings(current, body, plan);
  if (found && !body.force) {
    const { identity } = found.inventory;
    checkIdentity(
      current,
      { identity, ...settings },
      await loadByIdentity(writer.tx, writer.org, identity ? [identity] : []),
    );
  }
  if (current) {
    // To a selector, the name now stands for another cluster, which joins its syncs anew.
    if ((plan.redirects || (body.agent && body.force)) && isConfined(principal)) {
      await checkJoiningBridges(writer, principal, { name: body.name, ...settings });
    }
    if (secret) {
      await rotateCredential(
        writer,
        current,
        plan.connection,
        datesOf(writer, plan, found),
        secret,
      );
    }
    await applySettings(writer, principal, current, settings);
  } else if (secret) {
    await registerNew(writer, attempt, secret);
  }
  const agentToken = await registerAgent(writer, attempt);
  if (found) await recordInventory(parts, writer, body.name, found, { forgetIdentity: body.force });
  await reviewFreshness(writer, body.name);
  if (found) await recordLookNow(parts, writer, body.name, found.look);
  return { ...(await readCluster(writer.tx, writer.org, body.name)), agentToken };
}

async function verifyPlan(
  parts: Store & Connector & WithSettings & WithChecks,
  org: string,
  body: Registration,
  plan: Plan,
  dryRun: boolean,
): Promise<Found | undefined> {
  if (plan.connection.agent) return undefined;
  const settings = wantedSettings(plan.seen, body, plan);
  const { timeoutMs } = probeTiming(parts.settings, settings.probe);
  try {
    return await withClientFor(parts, org, plan.connection, async (client) => {
      const verified = await verifyCluster(client, timeoutMs);
      const cluster = {
        org,
        name: body.name,
        uid: plan.seen?.uid,
        ...settings,
        ...verified.inventory,
      };
      return { ...verified, look: await lookNow(parts, client, cluster, { dryRun }) };
    });
  } catch (error) {
    const away = error instanceof RollcallError && error.code === 'cluster_unreachable';
    if (away && !plan.secret) return undefined;
    throw error;
  }
}

/** Registers a new name, or rotates and updates a known one. Nothing is stored unless all is. */
export async function registerCluster(
  parts: Store & Connector & WithSettings & WithChecks,
  principal: Principal,
  body: Registration,
  { dryRun = false, source }: { dryRun?: boolean; source?: Importer } = {},
): Promise<RegisteredCluster> {
  const connection = await readConnection(parts, principal, body);
  let found: Found | undefined;
  // Sealing needs the uid and generation before the lock, so a race is settled by planning again.
  for (;;) {
    const plan = await planRegistration(parts, principal, body, connection);
    // A source follows many clusters, and asks one only to prove a new credential.
    if (!source || plan.secret)
      found ??= await verifyPlan(parts, principal.org, body, plan, dryRun);
    const attempt = { principal, body, plan, found, source };
    const cluster = await (dryRun ? writeDryRun : write)(parts, principal, (writer) =>
      commit(parts, writer, attempt),
    );
    if (cluster) return dryRun ? { ...cluster, agentToken: undefined } : cluster;
  }
}
