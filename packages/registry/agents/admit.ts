import { sql } from 'kysely';
import { RollcallError } from '#contract';
import type { AgentHello } from '#tunnel';
import { loadByIdentity, loadClusters } from '../clusters/projection.ts';
import type { Draft } from '../store/events.ts';
import { OrgWorker } from '../store/org-worker.ts';
import type { Store, WithLogging } from '../store/parts.ts';
import { system, write, type Writer } from '../store/write.ts';
import { checkSameCluster, decideIdentity } from './decide-join.ts';
import { type AgentCaller, invalidAgentToken, isForced, revokeAgentTokens } from './tokens.ts';

const BATCH = 500;

export const MAX_TUNNELS_PER_CLUSTER = 8;

export const tooManyTunnels = (name: string): RollcallError =>
  new RollcallError(
    'conflict',
    `${name} has ${MAX_TUNNELS_PER_CLUSTER} agents connected already. Run fewer; two are enough.`,
  );

/** An agent that brings news: that it has joined, its cluster's identity, or a newer token. */
interface Join extends AgentCaller {
  hello: AgentHello;
  resolve(): void;
  reject(error: unknown): void;
}

/** Records the joins of different clusters, and rejects those that are refused. */
async function recordJoins(writer: Writer, joins: Join[]): Promise<void> {
  const { tx, org } = writer;
  const fleet = await loadClusters(
    tx,
    org,
    joins.map(({ name }) => name),
  );
  const identified = await loadByIdentity(
    tx,
    org,
    joins.flatMap(({ hello }) => hello.identity ?? []),
  );
  const tokens = await tx
    .selectFrom('agents')
    .innerJoin('agent_tokens as token', 'token.uid', 'agents.uid')
    .select(['agents.uid', 'generation', isForced.as('forced')])
    .where(
      'agents.uid',
      'in',
      joins.map(({ uid }) => uid),
    )
    .execute();
  const forcedByToken = new Map(tokens.map((row) => [`${row.uid} ${row.generation}`, row.forced]));

  const drafts: Draft[] = [];
  const admitted: {
    uid: string;
    generation: number;
    version: string;
    known: boolean;
    moved: boolean;
  }[] = [];
  for (const join of joins) {
    const { name, uid, generation } = join;
    const { version, identity } = join.hello;
    const cluster = fleet.get(name);
    const forced = forcedByToken.get(`${uid} ${generation}`);
    try {
      if (cluster?.uid !== uid || forced === undefined) throw invalidAgentToken();
      const known = identity !== undefined;
      const sameIdentity = identified.filter((other) => other.identity === identity);
      const changes = known ? decideIdentity(cluster, identity, { forced, sameIdentity }) : [];
      drafts.push(...changes);
      if (identity) identified.push({ ...cluster, identity });
      admitted.push({ uid, generation, version, known, moved: changes.length > 0 });
    } catch (refusal) {
      join.reject(refusal);
    }
  }
  await writer.append(drafts);
  await revokeAgentTokens(
    tx,
    admitted.filter(({ known }) => known),
  );
  // Agents that were let in before the identity changed must show theirs again.
  await sql`
    with admitted as (
      select * from json_to_recordset(${JSON.stringify(admitted)}::text::json)
        as given (uid uuid, version text, moved boolean)
    ), dismissed as (
      delete from agent_tunnels where uid = any(array(select uid from admitted where moved))
    )
    update agents set version = admitted.version, forced_until = case when not moved then forced_until end
    from admitted where agents.uid = admitted.uid`.execute(tx);
}

/**
 * Decides which agents may have a tunnel. One that returns as it was takes no lock. The others of an
 * org share a transaction, so that a whole fleet can also join for the first time at once.
 */
export class AgentAdmission {
  readonly #parts: Store;
  readonly #waiting = new Map<string, Join[]>();
  readonly #worker: OrgWorker;

  constructor(parts: Store & WithLogging) {
    this.#parts = parts;
    this.#worker = new OrgWorker(parts, 'admit agents', (org) => this.#recordWaiting(org));
  }

  /** Throws the reason to refuse. */
  async admit(caller: AgentCaller, hello: AgentHello): Promise<void> {
    const { org, forced } = caller;
    const { identity } = hello;
    if (caller.tunnels >= MAX_TUNNELS_PER_CLUSTER) throw tooManyTunnels(caller.name);
    if (identity !== undefined && !forced) checkSameCluster(caller, identity);
    const hasNews =
      identity !== undefined && (identity !== caller.identity || caller.hasOlderTokens);
    if (caller.joined && !hasNews) return;
    await new Promise<void>((resolve, reject) => {
      const waiting = this.#waiting.get(org) ?? [];
      this.#waiting.set(org, waiting);
      waiting.push({ ...caller, hello, resolve, reject });
      this.#worker.wake(org);
    });
  }

  /** A cluster's second agent waits for the next batch, which knows what the first has reported. */
  async #recordWaiting(org: string): Promise<void> {
    const batch = new Map<string, Join>();
    const later: Join[] = [];
    for (const join of this.#waiting.get(org) ?? []) {
      if (batch.has(join.uid) || batch.size === BATCH) later.push(join);
      else batch.set(join.uid, join);
    }
    if (later.length > 0) {
      this.#waiting.set(org, later);
      this.#worker.wake(org);
    } else this.#waiting.delete(org);

    const joins = [...batch.values()];
    if (joins.length === 0) return;
    try {
      await write(this.#parts, system(org, 'agent'), (writer) => recordJoins(writer, joins));
      for (const join of joins) join.resolve();
    } catch (error) {
      for (const join of [...joins, ...(this.#waiting.get(org)?.splice(0) ?? [])])
        join.reject(error);
    }
  }
}
