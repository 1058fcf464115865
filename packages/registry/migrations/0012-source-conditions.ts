import { script } from './script.ts';

export const sourceConditionsMigration = script(`
    alter table bridges add column conditions json not null default '[]';
  `);
