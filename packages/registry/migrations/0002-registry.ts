import { script } from './script.ts';

export const registryMigration = script(`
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
  `);
