import { type QueryExecutorProvider, type RawBuilder, sql } from 'kysely';

/** A database or a transaction. */
export type Executor = QueryExecutorProvider;

/** The channel on which each append is announced. It only wakes followers, and carries nothing. */
export const LOG_CHANNEL = 'rollcall_log';

/** The log's first migration. Released migrations never change: a change is a new one. */
export async function createLogTables(db: Executor): Promise<void> {
  await sql`
    create table log_heads (
      org text collate "C" primary key,
      created timestamptz not null,
      position bigint not null,
      time timestamptz not null,
      hash text not null
    );

    create table log_events (
      org text collate "C" not null,
      position bigint not null,
      time timestamptz not null,
      type text collate "C" not null,
      actor text collate "C" not null,
      subject text collate "C",
      topic text collate "C" not null,
      text text not null,
      hash text not null,
      primary key (org, position)
    );
    create index log_events_by_time on log_events (org, time, position);
    create index log_events_by_type on log_events (org, type, position);
    create index log_events_by_actor on log_events (org, actor, position);
    create index log_events_by_subject on log_events (org, subject, position);
    create index log_events_by_topic on log_events (org, topic, subject, position);

    create function log_refuse_change() returns trigger language plpgsql as $$
      begin raise exception 'the event log is append-only: % is refused', tg_op; end
    $$;
    create trigger log_events_immutable before update or delete or truncate on log_events
      for each statement execute function log_refuse_change();

    create table log_checkpoints (
      follower text not null,
      org text collate "C" not null,
      position bigint not null,
      primary key (follower, org)
    );
  `.execute(db);
}

/** A text[] of JSON texts, which hold no line break. The driver would escape each of their quotes. */
export const jsonTexts = (texts: string[]): RawBuilder<string[]> =>
  sql`string_to_array(${texts.join('\n')}, E'\\n')`;
