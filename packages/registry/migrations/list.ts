import type { Migration } from 'kysely';
import { createLogTables } from '#events';
import { registryMigration } from './0002-registry.ts';
import { alertsMigration } from './0003-alerts.ts';
import { bridgesMigration } from './0004-bridges.ts';
import { alertReceiversMigration } from './0005-alert-receivers.ts';
import { credentialFreshnessMigration } from './0007-credential-freshness.ts';
import { mixedStreaksMigration } from './0008-mixed-streaks.ts';
import { checksMigration } from './0009-checks.ts';
import { grantsMigration } from './0010-grants.ts';
import { agentsMigration } from './0011-agents.ts';
import { sourceConditionsMigration } from './0012-source-conditions.ts';
import { processRunsMigration } from './0013-process-runs.ts';
import { probersMigration } from './0014-probers.ts';
import { clusterLabelsMigration } from './0015-cluster-labels.ts';

/** Applied in name order. A released migration never changes. */
export const migrations: Record<string, Migration> = {
  '0001-log': { up: createLogTables },
  '0002-registry': registryMigration,
  '0003-alerts': alertsMigration,
  '0004-bridges': bridgesMigration,
  '0005-alert-receivers': alertReceiversMigration,
  '0007-credential-freshness': credentialFreshnessMigration,
  '0008-mixed-streaks': mixedStreaksMigration,
  '0009-checks': checksMigration,
  '0010-grants': grantsMigration,
  '0011-agents': agentsMigration,
  '0012-source-conditions': sourceConditionsMigration,
  '0013-process-runs': processRunsMigration,
  '0014-probers': probersMigration,
  '0015-cluster-labels': clusterLabelsMigration,
};
