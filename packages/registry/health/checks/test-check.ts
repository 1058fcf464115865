import pMap from 'p-map';
import { customCheck } from '#checks';
import { type CheckState, type CheckTest, type CheckTestRequest, parseSelector } from '#contract';
import { checkNamespace, outOfReach } from '../../access/confine.ts';
import type { Principal } from '../../access/principal.ts';
import { reaches } from '../../access/rights.ts';
import type { ClusterState } from '../../clusters/cluster-state.ts';
import { requireCluster } from '../../clusters/queries.ts';
import { listStates } from '../../clusters/states.ts';
import type { Connector } from '../../connect/connector.ts';
import { withClient } from '../../connect/with-client.ts';
import type { Store } from '../../store/parts.ts';
import { checkExpression, newCheck, patched } from './commands.ts';
import { NOT_OBSERVED } from './decide.ts';
import { findCheck, getCheck } from './definitions.ts';
import { ON_DEMAND_MS, takeLook, type WithChecks } from './look.ts';

const DEFAULT_LIMIT = 20;
export const CLUSTERS_TESTED_AT_ONCE = 20;

async function testOn(
  parts: Pick<Store, 'clock'> & Connector & WithChecks,
  cluster: ClusterState,
  state: CheckState,
): Promise<CheckTest['results'][number]> {
  const checks = [customCheck(state, cluster.org, parts.evaluator)];
  const outcome = await withClient(parts, cluster, (client) =>
    takeLook(parts, client, { cluster, checks, progress: {}, withinMs: ON_DEMAND_MS }),
  );
  const { status, reason, message } =
    outcome.reason === 'Healthy'
      ? (outcome.look.results[0]?.finding?.verdict ?? NOT_OBSERVED)
      : { ...NOT_OBSERVED, message: outcome.message };
  return { cluster: cluster.name, status, reason, message };
}

async function chooseClusters(
  parts: Store,
  principal: Principal,
  { selector }: CheckState,
  { cluster: name, limit = DEFAULT_LIMIT }: CheckTestRequest,
): Promise<{ states: ClusterState[]; more: boolean }> {
  const { org } = principal;
  const selects = parseSelector(selector);
  if (name === undefined) {
    return listStates(parts, org, {
      limit,
      matches: ({ labels }) => reaches(principal, labels) && selects(labels),
    });
  }
  const cluster = await requireCluster(parts.db, org, name);
  if (reaches(principal, cluster.labels)) return { states: [cluster], more: false };
  throw outOfReach(principal, `${name} is not one`);
}

/** Runs a check, saved or not, on clusters within the caller's reach. It stores nothing. */
export async function testCheck(
  parts: Store & Connector & WithChecks,
  principal: Principal,
  name: string,
  request: CheckTestRequest,
): Promise<CheckTest> {
  const { resource, healthy } = request;
  await checkExpression(healthy);
  const saved = resource
    ? ((await findCheck(parts.db, principal.org, name)) ?? newCheck({ name, resource }))
    : await getCheck(parts.db, principal.org, name);
  const check = patched(saved, request);
  checkNamespace(principal, check.resource.namespace, `the check ${name}`);
  const { states, more } = await chooseClusters(parts, principal, check, request);
  const results = await pMap(states, (cluster) => testOn(parts, cluster, check), {
    concurrency: CLUSTERS_TESTED_AT_ONCE,
  });
  return { results, more };
}
