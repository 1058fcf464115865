import { script } from './script.ts';

export const credentialFreshnessMigration = script(`
    alter table cluster_upkeep
      add column expiring_certificate json,
      add column renewal_refusals integer not null default 0;
    update cluster_upkeep set renewal_refusals = renewal_failures
      where renewal_error ~ ' answered 40[0-5] ';
  `);
