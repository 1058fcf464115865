import { script } from './script.ts';

export const probersMigration = script(`
    create table probers (
      id text primary key,
      location text not null,
      shards smallint[],
      leaving boolean not null,
      since timestamptz not null,
      renewed timestamptz not null,
      expires timestamptz not null
    );

    create table placement_head (revision bigint not null);
    insert into placement_head values (0);

    alter table cluster_health
      add column prober text,
      add column successor text,
      add column bad_path json,
      add column placed_at timestamptz,
      add column placement bigint not null default 0;
    create index cluster_health_by_placement on cluster_health (placement);
    create index cluster_health_with_bad_path on cluster_health (org) where bad_path is not null;

    create table failing_locations (
      org text collate "C" not null,
      location text not null,
      condition json not null,
      primary key (org, location)
    );
  `);
