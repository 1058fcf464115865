import type { Cluster, ConditionStatus, ConditionType, Severity } from '#contract';
import type { EndOfLifeTable } from './end-of-life.ts';
import type { Reader } from './reader.ts';

/** An object at fault. Both fields may hold text that the cluster chose. */
export interface Fault {
  name: string;
  detail?: string;
}

export interface Verdict {
  status: ConditionStatus;
  reason: string;
  /** With `faults`, this is the start of a sentence that goes on to name them. */
  message: string;
  severity?: Severity;
  faults?: Fault[];
  /** A second look could add nothing to it. */
  confirmed?: true;
}

/** What a check makes of one look. With no verdict, the condition stays as it is. */
export interface Finding {
  verdict?: Verdict;
  /** JSON that the next look gets back. It is stored, so it holds no text from the cluster. */
  memory?: unknown;
  /** When another look would tell more. */
  lookAgainAt?: number;
}

export type CheckedCluster = Pick<
  Cluster,
  'name' | 'labels' | 'provider' | 'kubernetesVersion' | 'namespaces' | 'skipChecks'
> & { credential?: Pick<Cluster['credential'], 'kind'> };

export interface JudgeContext {
  cluster: CheckedCluster;
  /** On Rollcall's clock, in milliseconds. */
  now: number;
  /** What the check asked to remember at its last look. */
  memory: unknown;
  endOfLife: EndOfLifeTable;
}

/** Gives one condition: `read` makes the requests, and `judge` is a pure function of their replies. */
export interface Check<Replies = unknown> {
  type: ConditionType;
  /** Changes when the check does, so that what its earlier form saw is forgotten. */
  revision?: string;
  read(reader: Reader): Promise<Replies>;
  judge(replies: Replies, context: JudgeContext): Finding;
  /** The command that grants what the cluster refused. By default, that for the built-in checks. */
  grantCommand?(denial: Denial): string;
}

/** Where objects are in the Kubernetes API. */
export interface Resource {
  apiVersion: string;
  plural: string;
  namespace?: string;
  name?: string;
}

/** A request that the cluster refused. `user` is whom the cluster took Rollcall for, if it said. */
export interface Denial {
  verb: 'get' | 'list';
  resource: Resource;
  user: string | undefined;
}

/** An RBAC rule. One with a namespace is granted there alone. */
export interface Right {
  namespace?: string;
  apiGroups: string[];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

export interface BuiltInCheck<Replies = unknown> extends Check<Replies> {
  rights: Right[];
  /** For the manual, the command line and the console. */
  about: {
    severity: Severity | 'varies';
    /** What True means. */
    summary: string;
    /** The reason that it gives when False. */
    reason: string;
    remedy: string;
  };
}

export const passed = (reason: string, message = ''): Verdict => ({
  status: 'True',
  reason,
  message,
});

export const unknown = (
  reason: 'Forbidden' | 'NotApplicable' | 'NotObserved' | 'CheckError',
  message: string,
): Verdict => ({ status: 'Unknown', reason, message });

/** Ends a check early. Its message is safe to show. */
export class CannotJudge extends Error {
  readonly verdict: Verdict;

  constructor(reason: 'NotApplicable' | 'CheckError', message: string) {
    super(message);
    this.verdict = unknown(reason, message);
  }
}
