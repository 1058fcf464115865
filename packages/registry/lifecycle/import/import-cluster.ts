import { isDeepStrictEqual } from 'node:util';
import { sql } from 'kysely';
import { recogniseProvider, RollcallError, type SourceState } from '#contract';
import { type BridgeOf, readBridges } from '../../bridge/queries.ts';
import type { ClusterState } from '../../clusters/cluster-state.ts';
import { findDuplicate, settingsOf } from '../../clusters/decide.ts';
import { loadCluster } from '../../clusters/projection.ts';
import type { Connector } from '../../connect/connector.ts';
import { fingerprint, openCredential } from '../../connect/credential.ts';
import type { WithChecks } from '../../health/checks/look.ts';
import type { Store, WithSettings } from '../../store/parts.ts';
import type { Writer } from '../../store/write.ts';
import { readConnection } from '../plan-registration.ts';
import { type Found, registerCluster } from '../register-cluster.ts';
import { type Importable, importerOf } from './candidates.ts';
import type { Wanted } from './plan-import.ts';

/** What a cluster lacks while its machines still come up. */
const SIGNS_OF_BUILDING = ['NodesReady', 'DNSAvailable'];

/** A source does nothing more once it has been removed or changed. */
export async function checkStanding({ tx, org }: Writer, source: SourceState): Promise<void> {
  const [standing] = await readBridges(tx, { org, kind: 'source', name: source.name });
  if (!isDeepStrictEqual(standing?.state, source))
    throw new RollcallError('conflict', 'The source was changed or removed.');
}

/** Where a credential may not read a cluster's identity, one server and CA stand for one cluster. */
async function checkSameServer(
  { tx, org }: Writer,
  { server, caData, body }: Importable,
  identity: string | null,
): Promise<void> {
  const rows = await tx
    .selectFrom('clusters')
    .select('state')
    .where('org', '=', org)
    .$if(identity !== null, (query) => query.where('identity', 'is', null))
    .where('ca_data', 'is not distinct from', caData ?? null)
    .where(sql`state ->> 'endpoint'`, '=', server)
    .execute();
  const duplicate = findDuplicate(
    body.namespaces ?? [],
    rows.map(({ state }) => state),
  );
  if (!duplicate) return;
  throw new RollcallError(
    'duplicate_cluster',
    `This cluster is already registered as ${duplicate.name}.`,
  );
}

function checkBuilt({ round, look }: Found): void {
  const fault = look.results.find(
    ({ type, finding }) => SIGNS_OF_BUILDING.includes(type) && finding?.verdict?.status === 'False',
  )?.finding?.verdict;
  const { reason, message } = fault ?? round;
  if (reason !== 'Healthy') throw new RollcallError('cluster_unreachable', `${reason}: ${message}`);
}

/** Whether a cluster already has an entry's credential and settings. It dials nothing. */
export async function isInStep(
  parts: Store & Connector & WithSettings,
  cluster: ClusterState,
  { body }: Importable,
): Promise<boolean> {
  if (!isDeepStrictEqual(settingsOf(cluster), settingsOf({ ...cluster, ...body }))) return false;
  const given = await readConnection(parts, importerOf(cluster.org), body);
  const stored = await openCredential(parts, cluster);
  return given !== undefined && 'value' in stored && stored.value.origin === fingerprint(given);
}

/**
 * Registers or updates the cluster of an entry.
 * @throws RollcallError as a registration does, and `cluster_unreachable` for one that is still being built
 */
export async function importCluster(
  parts: Store & Connector & WithSettings & WithChecks,
  { org, state: source }: Pick<BridgeOf<'source'>, 'org' | 'state'>,
  wanted: Wanted,
): Promise<void> {
  const { name, server, entry } = wanted;
  const seen = await loadCluster(parts.db, org, name);
  if (seen?.source === source.name && (await isInStep(parts, seen, wanted))) return;
  const provider = seen ? undefined : recogniseProvider({ server });
  const body = { ...(provider && { provider }), ...wanted.body };
  await registerCluster(parts, importerOf(org), body, {
    source: {
      name: source.name,
      async check(writer, current, found) {
        await checkStanding(writer, source);
        if (current && current.source !== source.name) {
          throw new RollcallError(
            'conflict',
            `A cluster named ${name} exists, and this source did not register it. Remove or rename one.`,
          );
        }
        if (current || !found) return;
        await checkSameServer(writer, wanted, found.inventory.identity);
        if (+writer.time < (entry.buildingUntil ?? 0)) checkBuilt(found);
      },
    },
  });
}
