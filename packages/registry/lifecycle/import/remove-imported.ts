import { sql } from 'kysely';
import { RollcallError } from '#contract';
import { outOfScope } from '../../access/confine.ts';
import type { Principal } from '../../access/principal.ts';
import { checkSourceControl } from '../../bridge/escalation.ts';
import { type BridgeOf, getSource, readBridges } from '../../bridge/queries.ts';
import { chunks } from '../../collections.ts';
import type { Store } from '../../store/parts.ts';
import { system, write, type Writer } from '../../store/write.ts';
import { deregister } from '../remove-cluster.ts';
import { checkStanding } from './import-cluster.ts';

const REMOVED_AT_ONCE = 1000;

/** Deregisters a source's clusters: all, or those among some names. Returns their names. */
async function deregisterImported(
  writer: Writer,
  source: string,
  names?: string[],
): Promise<string[]> {
  const imported = await writer.tx
    .selectFrom('clusters')
    .select(['name', 'uid'])
    .where('org', '=', writer.org)
    .$if(names !== undefined, (query) =>
      query.where('name', '=', sql<string>`any(${names}::text[])`),
    )
    .where(sql`state ->> 'source'`, '=', source)
    .orderBy('name')
    .execute();
  for (const some of chunks(imported, REMOVED_AT_ONCE)) await deregister(writer, some);
  return imported.map(({ name }) => name);
}

/** Deregisters those of some clusters that a source registered. */
export const dropImported = (
  parts: Store,
  { org, state }: BridgeOf<'source'>,
  names: string[],
): Promise<string[]> =>
  write(parts, system(org, 'bridge'), async (writer) => {
    await checkStanding(writer, state);
    return deregisterImported(writer, state.name, names);
  });

/** Deregisters the clusters that a source holds back. `count` is how many the caller has seen. */
export function confirmRemoval(
  parts: Store,
  principal: Principal,
  name: string,
  count: number | undefined,
): Promise<string[]> {
  checkSourceControl(principal);
  return write(parts, principal, async (writer) => {
    const { status } = await getSource({ ...parts, db: writer.tx }, writer.org, name);
    const { held = [] } = status;
    if (held.length === 0)
      throw new RollcallError('conflict', `The source ${name} waits for no confirmation.`);
    if (held.length !== (count ?? held.length)) {
      throw new RollcallError(
        'conflict',
        `The source ${name} would now remove ${held.length} clusters, not ${count}. Look at it again.`,
      );
    }
    return deregisterImported(writer, name, held);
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
    const [source] = await readBridges(writer.tx, { org: writer.org, kind: 'source', name });
    if (!source) return false;
    if (principal.scope) throw outOfScope(principal, 'a source may import any cluster');
    await writer.append([{ type: 'SourceDeleted', data: { name, uid: source.state.uid } }]);
    if (prune) await deregisterImported(writer, name);
    return true;
  });
}
