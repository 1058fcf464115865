/* eslint-disable @typescript-eslint/no-empty-object-type -- Each subject adds its own members. */
import type { ColumnType, Kysely, Transaction } from 'kysely';

/** A JSON column. It is read parsed, and written as text. */
export type Json<Value> = ColumnType<Value, string, string>;

/** Tables that a rebuild can fill from the log. Each subject adds its own in its `tables.ts`. */
export interface ReadModels {}

/** Tables that the log cannot give back. None has a foreign key into a read model. */
export interface StateTables {}

export interface Tables extends ReadModels, StateTables {
  log_heads: { org: string; created: Date; position: number };
  log_checkpoints: { follower: string; org: string; position: number };
}

export type Db = Kysely<Tables>;
export type Tx = Transaction<Tables>;
