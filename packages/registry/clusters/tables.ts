import type { Json } from '../store/tables.ts';
import type { ClusterState } from './cluster-state.ts';

declare module '../store/tables.ts' {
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
    /** The labels of `clusters` again, kept by a trigger, so that a selector need not read every cluster. */
    cluster_labels: { org: string; name: string; key: string; value: string };
  }
}
