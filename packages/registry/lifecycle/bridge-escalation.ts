// The rules that keep a change to a cluster from giving its caller the reach of a source or a sync.
import { parseSelector } from '#contract';
import { checkNamespace, outOfReach } from '../access/confine.ts';
import { authorize, checkWholeCredential, type Principal } from '../access/principal.ts';
import { isConfined, reaches } from '../access/rights.ts';
import {
  checkOrigin,
  checkSourceControl,
  checkSyncControl,
  type Labelled,
} from '../bridge/escalation.ts';
import { readBridges } from '../bridge/queries.ts';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { widens } from '../clusters/decide.ts';
import { loadCluster } from '../clusters/projection.ts';
import type { Writer } from '../store/write.ts';
import { mayEnter } from './escalation.ts';

type Bounded = Labelled & { namespaces: string[] };

/**
 * Only an admin that reaches both ends brings a cluster into a sync or a source: as a target it
 * receives what may be Secrets, and as the origin it decides what others get. Lifting a bound
 * that kept it out brings it in too. `before` is absent for a new cluster.
 */
export async function checkJoiningBridges(
  { tx, org }: Writer,
  principal: Principal,
  cluster: Bounded,
  before?: Bounded,
): Promise<void> {
  if (principal.role === 'admin' && !isConfined(principal)) return;
  const opens = (namespace?: string): boolean =>
    !before || widens(before.namespaces, cluster.namespaces, namespace);
  for (const { kind, state } of await readBridges(tx, { org })) {
    // No bound names '', so a reader of all namespaces is let in only when the bound is gone.
    const { cluster: origin, namespace = '' } = kind === 'sync' ? state.source : state;
    if (origin === cluster.name && opens(namespace)) {
      authorize(principal, 'admin', `Registering the cluster that the ${kind} ${state.name} reads`);
      if (kind === 'sync') checkSyncControl(principal, state, cluster);
      else checkSourceControl(principal);
    }
    if (kind !== 'sync') continue;
    const selects = parseSelector(state.target.selector);
    const joins =
      !before || !selects(before.labels) || opens(state.target.namespace ?? state.source.namespace);
    if (!selects(cluster.labels) || !joins) continue;
    authorize(principal, 'admin', `Making a cluster a target of the sync ${state.name}`);
    const read = origin === cluster.name ? cluster : await loadCluster(tx, org, origin);
    checkOrigin(principal, state, read);
    checkNamespace(
      principal,
      state.target.namespace ?? state.source.namespace,
      `the sync ${state.name}`,
    );
    if (!reaches(principal, cluster.labels)) {
      throw outOfReach(principal, `the sync ${state.name} would write to ${cluster.name}`);
    }
  }
}

/**
 * For a removal, now or by a ttl. A source imports a removed cluster again, with the hub's labels
 * and no namespace bound or impersonation, into any sync that was made for its name meanwhile.
 */
export async function checkReimport(
  { tx, org }: Writer,
  principal: Principal,
  { name, source, labels, namespaces, impersonate }: ClusterState,
): Promise<void> {
  if (source === null) return;
  const [standing] = await readBridges(tx, { org, kind: 'source', name: source });
  if (!standing) return;
  if (!reaches(principal, labels)) {
    throw outOfReach(
      principal,
      `the source ${source} would import ${name} again once it is removed`,
    );
  }
  if (impersonate) {
    const action = `Removing a cluster that the source ${source} would import again without impersonate`;
    checkWholeCredential(principal, action);
  }
  if (namespaces.length > 0 && mayEnter(principal, labels)) {
    const action = `Removing a cluster that the source ${source} would import again with no bound`;
    authorize(principal, 'admin', action);
  }
}
