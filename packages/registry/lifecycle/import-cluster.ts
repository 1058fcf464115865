import { sql } from 'kysely';
import type { Registration } from '#contract';
import { outOfScope } from '../access/confine.ts';
import { type Principal, principalOf } from '../access/principal.ts';
import { unlimited } from '../access/rights.ts';
import { type BridgeOf, readBridges } from '../bridge/queries.ts';
import { loadCluster } from '../clusters/projection.ts';
import type { Connector } from '../connect/connector.ts';
import type { WithChecks } from '../health/checks/look.ts';
import type { Store, WithSettings } from '../store/parts.ts';
import { system, write } from '../store/write.ts';
import { registerCluster } from './register-cluster.ts';
import { deregister } from './remove-cluster.ts';

/** Registers or updates a cluster for a source, with every check that an admin's request meets. */
export async function importCluster(
  parts: Store & Connector & WithSettings & WithChecks,
  { org, state }: BridgeOf<'source'>,
  body: Registration,
): Promise<void> {
  const principal = principalOf(system(org, 'bridge'), unlimited('admin', 'none'));
  await registerCluster(parts, principal, body, { source: state });
}

/** Deregisters a cluster, if this source registered it. */
export function dropImported(
  parts: Store,
  { org, state }: BridgeOf<'source'>,
  name: string,
): Promise<void> {
  return write(parts, system(org, 'bridge'), async (writer) => {
    const cluster = await loadCluster(writer.tx, org, name);
    if (cluster?.source === state.name) await deregister(writer, [cluster]);
  });
}

/** Without `prune` its clusters stay, and a later source of the same name takes them over. */
export function removeSource(
  parts: Store,
  principal: Principal,
  name: string,
  prune: boolean,
): Promise<boolean> {
  return write(parts, principal, async (writer) => {
    const { tx, org } = writer;
    const [source] = await readBridges(tx, { org, kind: 'source', name });
    if (!source) return false;
    if (principal.scope) throw outOfScope(principal, 'a source may import any cluster');
    await writer.append([{ type: 'SourceDeleted', data: { name, uid: source.state.uid } }]);
    if (!prune) return true;
    const imported = await tx
      .selectFrom('clusters')
      .select(['name', 'uid'])
      .where('org', '=', org)
      .where(sql`state ->> 'source'`, '=', name)
      .execute();
    await deregister(writer, imported);
    return true;
  });
}
