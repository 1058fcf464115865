import { randomUUID } from 'node:crypto';
import {
  RollcallError,
  type Source,
  type SourceRequest,
  type Sync,
  type SyncRequest,
} from '#contract';
import { checkSelectorInScope } from '../access/confine.ts';
import type { Principal } from '../access/principal.ts';
import type { ClusterState } from '../clusters/cluster-state.ts';
import { requireCluster } from '../clusters/queries.ts';
import type { Connector } from '../connect/connector.ts';
import type { Store } from '../store/parts.ts';
import { type Author, write, type Writer } from '../store/write.ts';
import { checkSourceControl, checkSyncControl, checkTargets } from './escalation.ts';
import { type Bridge, getSource, getSync, readBridges } from './queries.ts';

const MOST_OF_A_KIND = 100;

/** Checks a new source or sync, and returns the cluster that it reads. */
async function checkNew(
  { tx, org }: Writer,
  kind: Bridge['kind'],
  name: string,
  reads: { cluster: string; namespace?: string },
): Promise<ClusterState> {
  const others = await readBridges(tx, { org, kind });
  if (others.some(({ state }) => state.name === name)) {
    throw new RollcallError(
      'conflict',
      `A ${kind} named ${name} exists. Remove it, or pick another name.`,
    );
  }
  if (others.length >= MOST_OF_A_KIND) {
    throw new RollcallError(
      'conflict',
      `An org may have ${MOST_OF_A_KIND} ${kind}s. Remove one first.`,
    );
  }
  const origin = await requireCluster(tx, org, reads.cluster);
  const { namespaces } = origin;
  if (namespaces.length > 0 && !namespaces.includes(reads.namespace ?? '')) {
    throw new RollcallError(
      'forbidden',
      `${reads.cluster} is bounded to the namespaces ${namespaces.join(', ')}. Name one of them.`,
    );
  }
  return origin;
}

export async function createSource(
  parts: Store & Pick<Connector, 'credentialResolver'>,
  author: Principal,
  request: SourceRequest,
): Promise<Source> {
  checkSourceControl(author);
  const needsProvider = request.kind === 'ClusterProfile' && request.consumer === undefined;
  if (
    needsProvider &&
    !parts.credentialResolver.providers.some(({ orgs }) => orgs.includes(author.org))
  ) {
    throw new RollcallError(
      'invalid_request',
      'This org has no credential provider. Give a consumer to use Secrets, or ask the operator to list one in ROLLCALL_PROVIDER_FILE.',
    );
  }
  await write(parts, author, async (writer) => {
    await checkNew(writer, 'source', request.name, request);
    await writer.append([{ type: 'SourceCreated', data: { ...request, uid: randomUUID() } }]);
  });
  return getSource(parts, author.org, request.name);
}

export async function createSync(
  parts: Store,
  author: Principal,
  request: SyncRequest,
): Promise<Sync> {
  await write(parts, author, async (writer) => {
    const origin = await checkNew(writer, 'sync', request.name, request.source);
    checkSyncControl(author, request, origin);
    await writer.append([{ type: 'SyncCreated', data: { ...request, uid: randomUUID() } }]);
  });
  return getSync(parts, author.org, request.name);
}

/** With `prune`, a bridge removes it once the copies are gone. `uid` guards against a namesake. */
export function removeSync(
  parts: Store,
  author: Author | Principal,
  name: string,
  { prune = false, uid }: { prune?: boolean; uid?: string },
): Promise<boolean> {
  return write(parts, author, async (writer) => {
    const [sync] = await readBridges(writer.tx, { org: writer.org, kind: 'sync', name });
    if (!sync || sync.state.uid !== (uid ?? sync.state.uid)) return false;
    if ('scope' in author) {
      checkSelectorInScope(author, sync.state.target.selector, `the sync ${name}`);
      if (prune) checkTargets(author, sync.state);
    }
    const data = { name, uid: sync.state.uid };
    if (!prune) await writer.append([{ type: 'SyncDeleted', data }]);
    else if (!sync.pruning) await writer.append([{ type: 'SyncPruneRequested', data }]);
    return true;
  });
}
