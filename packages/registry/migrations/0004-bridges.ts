import { script } from './script.ts';

export const bridgesMigration = script(`
    create table bridges (
      org text collate "C" not null,
      kind text not null,
      name text collate "C" not null,
      uid uuid not null unique,
      created timestamptz not null,
      pruning boolean not null default false,
      state json not null,
      primary key (org, kind, name)
    );

    create table bridge_leases (
      uid uuid primary key,
      holder text not null,
      until timestamptz not null,
      status json
    );
  `);
