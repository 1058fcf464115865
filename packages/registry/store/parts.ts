// What functions in every layer are given. Each names only the parts that it uses.
import type { Histogram } from 'prom-client';
import type { LogTail } from '#events';
import type { Clock, FullSettings, Logger, ReportError } from '#runtime';
import type { OrgLimiters } from './org-limiter.ts';
import type { Projection } from './projection.ts';
import type { Db } from './tables.ts';

/** The logs and their read models. */
export interface Store {
  readonly db: Db;
  readonly clock: Clock;
  readonly limiters: OrgLimiters;
  readonly tail: LogTail;
  readonly projections: Projection[];
  readonly writeSeconds: Histogram;
}

export interface WithSettings {
  readonly settings: FullSettings;
}

export interface WithLogging {
  readonly log: Logger;
  readonly reportError: ReportError;
}
