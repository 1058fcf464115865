import { script } from './script.ts';

export const mixedStreaksMigration = script(`
    alter table cluster_health add column unknown_streak integer not null default 0;
    update cluster_health set streak_key = 'Failing' where streak_key = 'False';
  `);
