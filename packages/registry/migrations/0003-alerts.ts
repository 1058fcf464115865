import { script } from './script.ts';

export const alertsMigration = script(`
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
  `);
