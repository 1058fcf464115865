import { script } from './script.ts';

// inventory_at and inventory_stale stay, for processes of 0.1.0 during a rolling upgrade. The
// conditions of the checks would push a cluster's state out of its row, which slows every list.
export const checksMigration = script(`
    create table checks (
      org text collate "C" not null,
      name text collate "C" not null,
      created timestamptz not null,
      state json not null,
      primary key (org, name)
    );

    alter table cluster_health
      alter column inventory_at set default now(),
      add column checked_at timestamptz not null default now(),
      add column checks_stale boolean not null default false;
    update cluster_health set checked_at = inventory_at;

    alter table cluster_upkeep
      add column checks_due timestamptz not null default now(),
      add column check_progress json not null default '{}';
    create index cluster_upkeep_by_checks on cluster_upkeep (checks_due);

    alter table clusters set (toast_tuple_target = 8160);
  `);
