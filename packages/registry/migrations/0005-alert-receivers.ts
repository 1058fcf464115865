import { script } from './script.ts';

export const alertReceiversMigration = script(`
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
  `);
