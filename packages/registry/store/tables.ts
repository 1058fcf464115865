import type { ColumnType, Generated, Kysely, Transaction } from 'kysely';
import type {
  Delivery,
  Reach,
  Role,
  Silence,
  SourceState,
  SourceStatus,
  SubscriptionState,
  SyncState,
  SyncStatus,
} from '#contract';
import type { CertificateExpiry } from '#kube';
import type { Notice } from '../alerts/notice.ts';
import type { RoutingState, Watched } from '../alerts/routing/state.ts';
import type { ClusterState } from '../clusters/cluster-state.ts';

/** Read parsed, and written as text. */
type Json<Value> = ColumnType<Value, string, string>;

/** A function of the log. A rebuild replaces them. */
interface ReadModels {
  clusters: {
    org: string;
    name: string;
    uid: string;
    identity: string | null;
    is_default: boolean;
    /** Whether it has an alert, or is out of Rollcall's sight. */
    troubled: boolean;
    deregister_at: Date | null;
    /** Without caData, which lists leave out. */
    state: Json<ClusterState>;
    ca_data: string | null;
  };
  tokens: Reach & { org: string; name: string; role: Role; created: Date; expires: Date | null };
  org_ranges: { org: string; cidrs: string[] };
  subscriptions: {
    org: string;
    name: string;
    uid: string;
    created: Date;
    state: Json<SubscriptionState>;
  };
  silences: { org: string; id: string; until: Date; state: Json<Silence> };
  /** Import sources and syncs. */
  bridges: {
    org: string;
    kind: 'source' | 'sync';
    name: string;
    uid: string;
    created: Date;
    pruning: Generated<boolean>;
    state: Json<SourceState | SyncState>;
  };
}

/** What the log cannot give back. None of it has a foreign key into a read model. */
interface State {
  secrets: {
    org: string;
    uid: string;
    generation: number;
    key_id: string;
    wrapped_key: Uint8Array;
    ciphertext: Uint8Array;
  };
  token_hashes: { hash: string; org: string; name: string };
  /** Written on every round, so it is narrow and has no index on a column that changes. */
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
    vouched_until: Date | null;
    inventory_at: Date;
    inventory_stale: Generated<boolean>;
  };
  cluster_upkeep: {
    uid: string;
    inventory_due: Date;
    credential_due: Date | null;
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
  /** From when to when a prober has taken a shard's jobs without a break. */
  shard_pulses: { shard: number; since: Date; time: Date };
  /** These two are the notifier's view of each org, as of its checkpoint. */
  notifier_orgs: { org: string; desk: Json<RoutingState> };
  notifier_clusters: {
    org: string;
    uid: string;
    open: boolean;
    due: Date | null;
    state: Json<Watched>;
  };
  /** One row for each URL of a subscription. */
  subscription_health: {
    uid: string;
    /** The index of the URL. */
    replica: Generated<number>;
    failures: Generated<number>;
    last_error: string | null;
    last_success: Date | null;
    paused_until: Date | null;
    refresh_due: Date;
  };
  deliveries: {
    /** The order within a lane. */
    seq: Generated<number>;
    id: Generated<string>;
    subscription: string;
    replica: Generated<number>;
    /** The receiver generation of its last attempt. Null while it waits for another. */
    receiver: number | null;
    /** Set on a resolve for a replaced receiver, to that one's generation. */
    former: number | null;
    lane: string;
    kind: Notice['kind'];
    notice: Json<Notice>;
    status: Generated<Delivery['status']>;
    attempts: Generated<number>;
    last_error: string | null;
    created: Date;
    finished: Date | null;
    /** While `leased`, the end of the lease. */
    next_attempt: Date;
    leased: Generated<boolean>;
  };
  /** The incidents that a replaced receiver holds open. */
  owed_resolves: { subscription: string; incident: string; former: number };
  /** Which process runs a source or a sync, and what it last said of it. */
  bridge_leases: {
    uid: string;
    holder: string;
    until: Date;
    status: Json<SourceStatus | SyncStatus | null>;
  };
}

export interface Tables extends ReadModels, State {
  log_heads: { org: string; created: Date; position: number };
  log_checkpoints: { follower: string; org: string; position: number };
}

export type Db = Kysely<Tables>;
export type Tx = Transaction<Tables>;

export const readModels = [
  'clusters',
  'tokens',
  'org_ranges',
  'subscriptions',
  'silences',
  'bridges',
] as const satisfies (keyof ReadModels)[];
