import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import { RollcallError } from '#contract';
import { hashToken } from '../access/tokens.ts';
import { batched } from '../store/batched.ts';
import type { Db, Tx } from '../store/tables.ts';

/** The cluster that an agent's token belongs to, as it is now. */
export interface AgentCaller {
  org: string;
  name: string;
  uid: string;
  /** Of the token. */
  generation: number;
  identity: string | null;
  joined: boolean;
  forced: boolean;
  hasOlderTokens: boolean;
  /** How many tunnels the cluster has open, on all replicas. */
  tunnels: number;
}

export const invalidAgentToken = (): RollcallError =>
  new RollcallError(
    'unauthenticated',
    'This agent token is not valid: it was replaced or revoked, or its cluster was removed. ' +
      'Get a new one with "rollcall cluster agent-token".',
  );

/** Makes a token, and keeps only its hash. */
export async function issueAgentToken(tx: Tx, uid: string, generation: number): Promise<string> {
  const token = `rca_${randomBytes(32).toString('base64url')}`;
  await tx
    .insertInto('agents')
    .values({ uid })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  await tx
    .insertInto('agent_tokens')
    .values({ uid, generation, hash: hashToken(token) })
    .execute();
  return token;
}

/** Ends the tokens before each of these. Their tunnels take no new stream, and soon close. */
export async function revokeAgentTokens(
  tx: Tx,
  kept: { uid: string; generation: number }[],
): Promise<void> {
  await sql`
    delete from agent_tokens as token
    using unnest(${kept.map(({ uid }) => uid)}::uuid[], ${kept.map(({ generation }) => generation)}::int[])
      as kept (uid, generation)
    where token.uid = kept.uid and token.generation < kept.generation`.execute(tx);
}

/** Whether `force` holds for the row `token` of `agent_tokens`. An older token cannot use it up. */
export const isForced = sql<boolean>`(coalesce(forced_until > now(), false) and not exists (
  select from agent_tokens as newer where newer.uid = token.uid and newer.generation > token.generation))`;

/** Has the next agent that names another cluster believed, if it comes within a day. */
export async function forceNextIdentity(tx: Tx, uid: string): Promise<void> {
  await tx
    .updateTable('agents')
    .set({ forced_until: sql`now() + interval '1 day'` })
    .where('uid', '=', uid)
    .execute();
}

/** Ends every token of clusters that are removed, or are dialled from now on. */
export async function forgetAgents(tx: Tx, uids: string[]): Promise<void> {
  await tx.deleteFrom('agents').where('uid', 'in', uids).execute();
}

const findByHash = batched(async (db, hashes: readonly string[]) => {
  const { rows } = await sql<AgentCaller & { hash: string }>`
    select hash, org, name, uid, generation, identity, ${isForced} as forced, version is not null as joined,
      exists (select from agent_tokens as older
              where older.uid = token.uid and older.generation < token.generation) as "hasOlderTokens",
      (select count(*)::int from agent_tunnels as tunnel join agent_tokens using (uid, generation)
         join api_replicas on id = replica
       where tunnel.uid = token.uid and expires > now()) as tunnels
    from agent_tokens as token join agents using (uid) join clusters using (uid)
    where hash = any(${hashes}::text[])`.execute(db);
  const found = new Map(rows.map(({ hash, ...caller }) => [hash, caller]));
  return hashes.map((hash) => found.get(hash));
});

export async function authenticateAgent(db: Db, token: string): Promise<AgentCaller> {
  const caller = await findByHash(db, hashToken(token));
  if (!caller) throw invalidAgentToken();
  return caller;
}
