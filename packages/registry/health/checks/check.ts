import type { ConditionType } from '#contract';
import type { Verdict } from '../conditions.ts';
import type { InventoryResult } from '../inspect-cluster.ts';

/** Works out one condition from each inventory of a cluster. */
export interface Check {
  type: ConditionType;
  judge(found: InventoryResult): Omit<Verdict, 'type'>;
  /** The message once two inventories in a row are missing, and the condition turns Unknown. */
  staleMessage: string;
}
