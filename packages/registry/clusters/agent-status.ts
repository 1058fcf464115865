import { sql } from 'kysely';
import type { Cluster } from '#contract';
import type { Db } from '../store/tables.ts';

interface Row {
  uid: string;
  connected: boolean;
  version: string | null;
  since: Date | null;
}

/** Adds `agent` to the clusters that have one. A fleet with none costs no query. */
export async function addAgentStatus(db: Db, clusters: Cluster[]): Promise<void> {
  const withAgent = clusters.filter(({ credential }) => credential.kind === 'agent');
  if (withAgent.length === 0) return;
  const { rows } = await sql<Row>`
    select uid, coalesce(bool_or(live), false) as connected,
      coalesce((array_agg(tunnel.version order by since desc))[1], agents.version) as version,
      coalesce(min(since) filter (where live), greatest(left_at, max(ended))) as since
    from agents left join (
      select uid, version, since, expires > now() and hash is not null as live, least(expires, now()) as ended
      from agent_tunnels join api_replicas on id = replica left join agent_tokens using (uid, generation)
    ) as tunnel using (uid)
    where uid = any(${withAgent.map(({ uid }) => uid)}::uuid[])
    group by uid, agents.version, left_at`.execute(db);
  const found = new Map(rows.map((row) => [row.uid, row]));
  for (const cluster of withAgent) {
    const { connected = false, version = null, since } = found.get(cluster.uid) ?? {};
    cluster.agent = { connected, version, since: since?.toISOString() ?? null };
  }
}
