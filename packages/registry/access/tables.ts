import type { GatewayLevel, GrantState, Limits, Reach, Role } from '#contract';
import type { Json } from '../store/tables.ts';

/** An entry of ROLLCALL_OIDC_MAPPING. */
export interface MappingEntry {
  value: string;
  org: string;
  role: Role;
  gateway: GatewayLevel;
}

declare module '../store/tables.ts' {
  interface ReadModels {
    tokens: Reach & {
      org: string;
      name: string;
      role: Role;
      limits: Json<Partial<Limits>>;
      created: Date;
      expires: Date | null;
    };
    grants: { org: string; name: string; created: Date; state: Json<GrantState> };
    org_ranges: { org: string; cidrs: string[] };
  }

  interface StateTables {
    token_hashes: { hash: string; org: string; name: string };
    oidc_mappings: { since: Date; entries: Json<MappingEntry[]> };
  }
}
