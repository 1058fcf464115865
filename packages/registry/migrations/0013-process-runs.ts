import { script } from './script.ts';

// Earlier releases did not record their runs, so all their time counts as one, to their last probe.
export const processRunsMigration = script(`
    create table process_runs (
      id uuid primary key,
      since timestamptz not null,
      until timestamptz not null
    );
    insert into process_runs
    select gen_random_uuid(), 'epoch', coalesce(max(last_heartbeat), now()) from cluster_health;
  `);
