import { RollcallError } from '#contract';
import type { Registry } from '#registry';
import { CLUSTERS_TESTED_AT_ONCE } from '#registry/health';
import type { Handlers } from './mount-routes.ts';

const MAX_CLUSTER_CALLS = 2000;
/**
 * The priority of short lists. They run ahead of the org's log pages and cluster lists, which take
 * longer.
 */
const LIST_PRIORITY = 1;

type Handler<Call, Reply> = (call: Call) => Promise<Reply>;

/** Adds each org's limits to the handlers whose queries and commands apply none themselves. */
export function withOrgLimits({ limiters }: Registry, handlers: Handlers): Handlers {
  const clusterCalls = new Map<string, number>();

  /** Runs a list within the org's share of the database. The handler must not take a share too. */
  function list<Call extends { org: string }, Reply>(handle: Handler<Call, Reply>) {
    return (call: Call) => limiters.reads.run(call.org, () => handle(call), LIST_PRIORITY);
  }

  /** Counts a call that dials a cluster. A silent cluster holds its socket for a whole timeout. */
  function dialling<Call extends { org: string }, Reply>(
    handle: Handler<Call, Reply>,
    sockets = 1,
  ) {
    return async (call: Call): Promise<Reply> => {
      const open = (): number => clusterCalls.get(call.org) ?? 0;
      if (open() >= MAX_CLUSTER_CALLS) {
        throw new RollcallError(
          'rate_limited',
          `${MAX_CLUSTER_CALLS} calls of this org are waiting for its clusters. Send fewer at once.`,
        );
      }
      clusterCalls.set(call.org, open() + sockets);
      try {
        return await handle(call);
      } finally {
        clusterCalls.set(call.org, open() - sockets);
      }
    };
  }

  return {
    ...handlers,
    listAlerts: list(handlers.listAlerts),
    listChecks: list(handlers.listChecks),
    listGrants: list(handlers.listGrants),
    listHeartbeats: list(handlers.listHeartbeats),
    listSilences: list(handlers.listSilences),
    listSources: list(handlers.listSources),
    listSubscriptions: list(handlers.listSubscriptions),
    listSyncs: list(handlers.listSyncs),
    listTokens: list(handlers.listTokens),
    getClusterStatus: dialling(handlers.getClusterStatus),
    refreshCluster: dialling(handlers.refreshCluster),
    registerCluster: dialling(handlers.registerCluster),
    testCheck: dialling(handlers.testCheck, CLUSTERS_TESTED_AT_ONCE),
  };
}
