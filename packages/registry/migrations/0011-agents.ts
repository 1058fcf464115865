import { script } from './script.ts';

export const agentsMigration = script(`
    create table agents (
      uid uuid primary key,
      forced_until timestamptz,
      version text,
      left_at timestamptz
    );

    create table agent_tokens (
      uid uuid not null references agents on delete cascade,
      generation integer not null,
      hash text not null unique,
      primary key (uid, generation)
    );

    create table api_replicas (
      id uuid primary key,
      url text not null,
      expires timestamptz not null,
      impaired timestamptz
    );

    create table agent_tunnels (
      replica uuid not null,
      number integer not null,
      uid uuid not null,
      generation integer not null,
      version text not null,
      identified boolean not null,
      since timestamptz not null,
      primary key (replica, number)
    );
    create index agent_tunnels_by_cluster on agent_tunnels (uid);
  `);
