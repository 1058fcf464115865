import type { RollcallEvent } from '#contract';
import { LogWriter } from '#events';
import { projectAccess } from './access/projection.ts';
import { projectAlerting } from './alerts/projection.ts';
import { projectBridges } from './bridge/projection.ts';
import { projectClusters } from './clusters/projection.ts';
import { describe, type Draft } from './events.ts';
import type { Registry } from './registry.ts';
import type { Tx } from './tables.ts';

export type Writer = LogWriter<Tx, Draft>;

export interface Author {
  org: string;
  actor: string;
}

export const system = (org: string, role: string): Author => ({ org, actor: `system:${role}` });

export async function project(tx: Tx, events: RollcallEvent[]): Promise<void> {
  await projectClusters(tx, events);
  await projectAccess(tx, events);
  await projectAlerting(tx, events);
  await projectBridges(tx, events);
}

export const lockLog = (tx: Tx, author: Author): Promise<Writer> =>
  LogWriter.lock<Tx, Draft>(tx, author, { describe, project });

/**
 * Runs work in one transaction that holds the org's log. Slow work comes before: in here there is
 * no network call and no sealing, and every query goes through `writer.tx`.
 */
export async function write<T>(
  registry: Registry,
  author: Author,
  work: (writer: Writer) => Promise<T>,
): Promise<T> {
  const stopTimer = registry.writeSeconds.startTimer();
  const result = await registry.db
    .transaction()
    .execute(async (tx) => work(await lockLog(tx, author)));
  stopTimer();
  return result;
}

/** Like `write`, but nothing is kept. */
export async function rehearse<T>(
  registry: Registry,
  author: Author,
  work: (writer: Writer) => Promise<T>,
): Promise<T> {
  const tx = await registry.db.startTransaction().execute();
  try {
    return await work(await lockLog(tx, author));
  } finally {
    await tx.rollback().execute();
  }
}
