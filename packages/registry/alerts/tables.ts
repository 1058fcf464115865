import type { Generated } from 'kysely';
import type { Delivery, Silence, SubscriptionState } from '#contract';
import type { Json } from '../store/tables.ts';
import type { Notice } from './notice.ts';
import type { RoutingState, ClusterAlerts } from './routing/state.ts';

declare module '../store/tables.ts' {
  interface ReadModels {
    subscriptions: {
      org: string;
      name: string;
      uid: string;
      created: Date;
      state: Json<SubscriptionState>;
    };
    silences: { org: string; id: string; until: Date; state: Json<Silence> };
  }

  interface StateTables {
    /** These two are the notifier's view of each org, as of its checkpoint. `desk` holds its rules. */
    notifier_orgs: { org: string; desk: Json<RoutingState> };
    notifier_clusters: {
      org: string;
      uid: string;
      open: boolean;
      due: Date | null;
      state: Json<ClusterAlerts>;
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
  }
}
