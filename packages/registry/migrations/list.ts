import { type Migration, sql } from 'kysely';
import { createLogTables } from '#events';

const script = (text: string): Migration => ({
  up: async (db) => void (await sql.raw(text).execute(db)),
});

/** Applied in name order. A released migration never changes. */
export const migrations: Record<string, Migration> = {
  '0001-log': { up: createLogTables },

  '0002-registry': script(`
    create table clusters (
      org text collate "C" not null,
      name text collate "C" not null,
      uid uuid not null unique,
      identity text,
      is_default boolean not null,
      troubled boolean not null,
      deregister_at timestamptz,
      state json not null,
      ca_data text,
      primary key (org, name)
    );
    create index clusters_by_identity on clusters (org, identity);
    create index clusters_default on clusters (org) where is_default;
    create index clusters_ending on clusters (deregister_at) where deregister_at is not null;
    create index clusters_troubled on clusters (org) where troubled;

    create table tokens (
      org text collate "C" not null,
      name text collate "C" not null,
      role text not null,
      gateway text not null,
      selector text not null,
      created timestamptz not null,
      expires timestamptz,
      primary key (org, name)
    );

    create table org_ranges (org text collate "C" primary key, cidrs text[] not null);

    create table secrets (
      org text collate "C" not null,
      uid text collate "C" primary key,
      generation integer not null,
      key_id text not null,
      wrapped_key bytea not null,
      ciphertext bytea not null
    );

    create table token_hashes (
      hash text primary key,
      org text collate "C" not null,
      name text collate "C" not null,
      unique (org, name)
    );

    create table cluster_health (
      id serial primary key,
      uid uuid not null unique,
      org text collate "C" not null,
      shard smallint not null,
      generation integer not null,
      interval_ms integer,
      timeout_ms integer,
      probe_since timestamptz not null,
      last_heartbeat timestamptz not null,
      round timestamptz not null,
      reason text not null,
      streak_key text not null default '',
      streak integer not null default 0,
      vouched_until timestamptz,
      inventory_at timestamptz not null,
      inventory_stale boolean not null default false
    ) with (fillfactor = 50);

    create table cluster_upkeep (
      uid uuid primary key references cluster_health (uid) on delete cascade,
      inventory_due timestamptz not null,
      credential_due timestamptz,
      never_expires boolean not null,
      server_expires timestamptz,
      renew_at timestamptz,
      renewal_failures integer not null,
      renewal_error text not null
    );
    create index cluster_upkeep_by_inventory on cluster_upkeep (inventory_due);
    create index cluster_upkeep_by_credential on cluster_upkeep (credential_due);

    create table heartbeats (
      shard smallint not null,
      time timestamptz not null,
      ids integer[] not null,
      ages integer[] not null,
      latencies integer[] not null,
      reasons smallint[] not null
    );
    create index heartbeats_by_shard on heartbeats (shard, time);

    create table shard_pulses (
      shard smallint primary key,
      since timestamptz not null,
      time timestamptz not null
    );
  `),

  '0003-alerts': script(`
    create table subscriptions (
      org text collate "C" not null,
      name text collate "C" not null,
      uid uuid not null unique,
      created timestamptz not null,
      state json not null,
      primary key (org, name)
    );

    create table silences (
      org text collate "C" not null,
      id text collate "C" primary key,
      until timestamptz not null,
      state json not null
    );
    create index silences_by_end on silences (org, until);

    create table notifier_orgs (org text collate "C" primary key, desk json not null);

    create table notifier_clusters (
      org text collate "C" not null,
      uid text collate "C" not null,
      open boolean not null,
      due timestamptz,
      state json not null,
      primary key (org, uid)
    );
    create index notifier_clusters_open on notifier_clusters (org) where open;
    create index notifier_clusters_due on notifier_clusters (due) where due is not null;

    create table subscription_health (
      uid uuid primary key,
      failures integer not null default 0,
      last_error text,
      last_success timestamptz,
      paused_until timestamptz,
      refresh_due timestamptz not null
    );

    create table deliveries (
      seq bigserial primary key,
      id uuid not null default gen_random_uuid(),
      subscription uuid not null,
      lane text collate "C" not null,
      kind text not null,
      notice json not null,
      status text not null default 'pending',
      attempts integer not null default 0,
      last_error text,
      created timestamptz not null,
      finished timestamptz,
      next_attempt timestamptz not null,
      leased boolean not null default false
    );
    create index deliveries_by_subscription on deliveries (subscription, seq);
    create index deliveries_by_lane on deliveries (subscription, lane, seq) where status = 'pending';
    create index deliveries_due on deliveries (subscription, next_attempt, seq) where status = 'pending';
    create index deliveries_finished on deliveries (finished) where finished is not null;
  `),

  '0004-bridges': script(`
    create table bridges (
      org text collate "C" not null,
      kind text not null,
      name text collate "C" not null,
      uid uuid not null unique,
      created timestamptz not null,
      pruning boolean not null default false,
      state json not null,
      primary key (org, kind, name)
    );

    create table bridge_leases (
      uid uuid primary key,
      holder text not null,
      until timestamptz not null,
      status json
    );
  `),

  '0005-alert-receivers': script(`
    alter table subscription_health
      add column replica smallint not null default 0,
      drop constraint subscription_health_pkey,
      add primary key (uid, replica);

    alter table deliveries
      add column replica smallint not null default 0,
      add column receiver integer default 1,
      add column former integer;
    alter table deliveries alter column receiver drop default;
    update deliveries set receiver = null where status = 'pending';

    create table owed_resolves (
      subscription uuid not null,
      incident text collate "C" not null,
      former integer not null,
      primary key (subscription, incident, former)
    );
  `),

  '0007-credential-freshness': script(`
    alter table cluster_upkeep
      add column expiring_certificate json,
      add column renewal_refusals integer not null default 0;
    update cluster_upkeep set renewal_refusals = renewal_failures
      where renewal_error ~ ' answered 40[0-5] ';
  `),

  '0008-mixed-streaks': script(`
    alter table cluster_health add column unknown_streak integer not null default 0;
    update cluster_health set streak_key = 'Failing' where streak_key = 'False';
  `),
};
