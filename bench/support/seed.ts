import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { openCredential } from '#registry/connect';
import { SHARD_COUNT } from '#runtime';
import { sealSecret } from '../../packages/registry/secrets/vault.ts';
import { write } from '../../packages/registry/store/write.ts';
import { openBeside } from '../../test/support/beside.ts';
import { base64 } from '../../test/support/certificates.ts';
import type { Rollcall } from '../../test/support/rollcall.ts';
import type { Fleet } from './fleet.ts';

const BATCH = 500;

export const append = (registry, drafts) =>
  write(registry, { org: 'default', actor: 'root' }, (writer) => writer.append(drafts));

/** Copies the rows of `model` in a table, once for each of `changes`. */
const copyRows = (tx, table: string, model: string, changes: object[]) =>
  sql`
  insert into ${sql.table(table)}
  select (jsonb_populate_record(model, change)).*
  from ${sql.table(table)} as model, jsonb_array_elements(${JSON.stringify(changes)}::jsonb) as change
  where model.uid = ${model}`.execute(tx);

/**
 * Registers the first cluster through the API, and the rest as copies of what that stored, which
 * takes seconds and not minutes. Inventories and checks are spread over their intervals, as in a settled fleet.
 */
export async function seedFleet(
  rollcall: Rollcall,
  { clusters, caCert, token }: Fleet,
  afterBatch?: (size: number, registry) => Promise<void>,
) {
  const [first, ...rest] = clusters;
  const { status, body: model } = await rollcall.api('POST', '/v1/clusters', {
    name: first.name,
    labels: { env: 'prod', region: 'eu-west-1', team: 'platform' },
    static: { server: first.server, caData: base64(caCert), token },
  });
  if (status !== 201) throw new Error(`${first.server} was not registered: ${model.detail}`);
  const { events } = (await rollcall.api('GET', `/v1/events?cluster=${first.name}`)).body;
  const registry = await openBeside(rollcall);
  const { value: credential } = await openCredential(registry, model);

  for (let start = 0; start < rest.length; start += BATCH) {
    const batch = rest
      .slice(start, start + BATCH)
      .map((cluster, at) => ({ ...cluster, uid: randomUUID(), id: start + at + 2 }));
    const drafts = batch.flatMap(
      ({ name, uid, server: endpoint, identity, caCert: own = caCert, labels = model.labels }) =>
        events.map(({ type, data }) => ({
          type,
          cluster: name,
          uid,
          data:
            type === 'ClusterRegistered'
              ? { ...data, endpoint, identity, labels, caData: base64(own) }
              : data,
        })),
    );
    const secrets = batch.map(({ uid, server, caCert: own = caCert }) =>
      sealSecret(
        registry,
        { org: 'default', uid, generation: 1 },
        { ...credential, connection: { ...credential.connection, server, caData: base64(own) } },
      ),
    );
    const health = batch.map(({ id, uid }) => ({ id, uid, shard: id % SHARD_COUNT }));
    const upkeep = batch.map(({ uid }) => ({
      uid,
      inventory_due: new Date(Date.now() + Math.random() * registry.settings.inventoryInterval),
      checks_due: new Date(Date.now() + Math.random() * registry.settings.checkInterval),
    }));
    await write(registry, { org: 'default', actor: 'root' }, async (writer) => {
      await writer.append(drafts);
      await writer.tx.insertInto('secrets').values(secrets).execute();
      await copyRows(writer.tx, 'cluster_health', model.uid, health);
      await copyRows(writer.tx, 'cluster_upkeep', model.uid, upkeep);
    });
    await afterBatch?.(start + batch.length + 1, registry);
  }
  await sql`select setval('cluster_health_id_seq', ${clusters.length}::int)`.execute(registry.db);
  await sql`analyze`.execute(registry.db);
  return registry;
}

/** Events that give each of these clusters a status of Ready. */
export function flips(clusters, status: string) {
  const lastTransitionTime = new Date().toISOString();
  const data = {
    type: 'Ready',
    status,
    reason: status === 'True' ? 'Healthy' : 'Timeout',
    message: '',
    lastTransitionTime,
  };
  const previous = { status: 'Unknown', reason: 'HeartbeatStale', lastTransitionTime };
  return clusters.map(({ name, uid }) => ({
    type: 'ClusterConditionChanged',
    cluster: name,
    uid,
    data: { ...data, previous },
  }));
}
