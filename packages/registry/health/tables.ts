import type { ColumnType, Generated } from 'kysely';
import type { CheckState, LocationCondition } from '#contract';
import type { CertificateExpiry } from '#kube';
import type { Json } from '../store/tables.ts';
import type { ProgressByType } from './checks/decide.ts';
import type { StoredBadPath } from './sharing/placements.ts';

declare module '../store/tables.ts' {
  interface ReadModels {
    /** The checks that orgs have defined. */
    checks: { org: string; name: string; created: Date; state: Json<CheckState> };
    failing_locations: { org: string; location: string; condition: Json<LocationCondition> };
  }

  interface StateTables {
    /** Written on every round, so it is narrow and has no index on a column that a round changes. */
    cluster_health: {
      id: Generated<number>;
      uid: string;
      org: string;
      shard: number;
      generation: number;
      interval_ms: number | null;
      timeout_ms: number | null;
      /** When the two columns above last changed. */
      probe_since: Date;
      last_heartbeat: Date;
      /** When the last counted round started. */
      round: Date;
      /** The reason of Ready as the log has it. */
      reason: string;
      streak_key: Generated<string>;
      streak: Generated<number>;
      unknown_streak: Generated<number>;
      /** Until when a prober has said that this cluster's results are delayed, not lost. */
      vouched_until: Date | null;
      /** When the checks last looked at the cluster, and whether the sweep found that too long ago. */
      checked_at: Date;
      checks_stale: Generated<boolean>;
      /** The members of its `Placement`, whose revision is `placement`. */
      prober: string | null;
      successor: string | null;
      bad_path: ColumnType<StoredBadPath | null, undefined, never>;
      placement: Generated<number>;
      /** When `prober` last changed. */
      placed_at: Date | null;
    };
    /** One row, with the revision of the last change of any placement. */
    placement_head: { revision: number };
    /** The lease of each prober. */
    probers: {
      id: string;
      location: string;
      /** Of its partitions. Null if it shares the fleet. */
      shards: number[] | null;
      leaving: boolean;
      /** When it started, or renewed a lease that had passed. */
      since: Date;
      renewed: Date;
      expires: Date;
    };
    /** When each cluster's inventory, checks and credential task are due, and how the last ones went. */
    cluster_upkeep: {
      uid: string;
      inventory_due: Date;
      credential_due: Date | null;
      checks_due: Date;
      check_progress: ColumnType<ProgressByType, undefined, string>;
      never_expires: boolean;
      /** The earliest expiry among the certificates that the connection relies on, and whose it is. */
      server_expires: Date | null;
      expiring_certificate: ColumnType<
        Omit<CertificateExpiry, 'expires'> | null,
        undefined,
        string | null
      >;
      /** Half the life of a token that can be renewed. */
      renew_at: Date | null;
      renewal_failures: number;
      /** Those of the failures that waiting will not cure. */
      renewal_refusals: number;
      renewal_error: string;
    };
    /** One row per shard and flush. The arrays run in parallel, one entry per round. */
    heartbeats: {
      shard: number;
      time: Date;
      ids: number[];
      ages: number[];
      latencies: number[];
      reasons: number[];
    };
    /** From when to when a prober with partitions has taken a shard's jobs without a break. */
    shard_pulses: { shard: number; since: Date; time: Date };
  }
}
