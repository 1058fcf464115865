import { script } from './script.ts';

export const grantsMigration = script(`
    create table grants (
      org text collate "C" not null,
      name text collate "C" not null,
      created timestamptz not null,
      state json not null,
      primary key (org, name)
    );

    alter table tokens add column limits json not null default '{}';

    create table oidc_mappings (
      since timestamptz primary key,
      entries json not null
    );
  `);
