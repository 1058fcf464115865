import type { Reach, Role } from '#contract';

declare module '../store/tables.ts' {
  interface ReadModels {
    tokens: Reach & { org: string; name: string; role: Role; created: Date; expires: Date | null };
    org_ranges: { org: string; cidrs: string[] };
  }

  interface StateTables {
    token_hashes: { hash: string; org: string; name: string };
  }
}
