import type { ColumnType, Generated } from 'kysely';
import type { SourceCondition, SourceState, SourceStatus, SyncState, SyncStatus } from '#contract';
import type { Json } from '../store/tables.ts';

declare module '../store/tables.ts' {
  interface ReadModels {
    /** Import sources and syncs. */
    bridges: {
      org: string;
      kind: 'source' | 'sync';
      name: string;
      uid: string;
      created: Date;
      pruning: Generated<boolean>;
      state: Json<SourceState | SyncState>;
      conditions: ColumnType<SourceCondition[], undefined, string>;
    };
  }

  interface StateTables {
    /** Which process runs a source or a sync, and what it last said of it. */
    bridge_leases: {
      uid: string;
      holder: string;
      until: Date;
      status: Json<SourceStatus | SyncStatus | null>;
    };
  }
}
