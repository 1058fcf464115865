import { createHash } from 'node:crypto';
import {
  CannotJudge,
  type Check,
  type CheckedCluster,
  type Fault,
  type Finding,
  type JudgeContext,
  unknown,
  type Verdict,
} from './check.ts';
import { Denied, qualifiedName, type Reader } from './reader.ts';

const FAULTS_NAMED = 5;

/** Stands for a name that a cluster chose, where it is only stored and compared. */
export const digest = (name: string): string =>
  createHash('sha256').update(name).digest('base64url').slice(0, 8);

/** Makes text from the cluster safe to store and to show. */
export type Clean = (text: string) => string;

function withFaultsNamed(verdict: Verdict, clean: Clean): Verdict {
  if (!verdict.faults) return verdict;
  const faults = verdict.faults.toSorted((one, other) => (one.name < other.name ? -1 : 1));
  const describe = ({ name, detail }: Fault): string =>
    clean(name) + (detail ? ` (${clean(detail)})` : '');
  const named = faults.slice(0, FAULTS_NAMED).map(describe).join(', ');
  const more = faults.length > FAULTS_NAMED ? `, and ${faults.length - FAULTS_NAMED} more` : '';
  return { ...verdict, faults, message: `${verdict.message}: ${named}${more}.` };
}

function forbidden(
  check: Check,
  { denial }: Denied,
  cluster: CheckedCluster,
  clean: Clean,
): Verdict {
  const { verb, resource, user } = denial;
  const grant = check.grantCommand?.({
    ...denial,
    user: user && clean(user) === user ? user : undefined,
  });
  const refresh = `rollcall cluster refresh ${cluster.name}`;
  const add =
    cluster.credential?.kind === 'agent'
      ? `--agent --image IMAGE | kubectl apply -f - && ${refresh}`
      : '--service-account';
  const command = grant ? `${grant} && ${refresh}` : `rollcall cluster add ${cluster.name} ${add}`;
  return unknown(
    'Forbidden',
    `The credential may not ${verb} ${clean(qualifiedName(resource))}. ` +
      `To grant that, switch kubectl to this cluster and run: ${command}`,
  );
}

/** Runs one check. What keeps it from judging becomes an Unknown verdict. */
export async function runCheck(
  check: Check,
  reader: Reader,
  clean: Clean,
  contextNow: () => JudgeContext,
): Promise<Finding> {
  try {
    const finding = check.judge(await check.read(reader), contextNow());
    return { ...finding, verdict: finding.verdict && withFaultsNamed(finding.verdict, clean) };
  } catch (error) {
    const { cluster, memory } = contextNow();
    if (error instanceof CannotJudge) return { verdict: error.verdict, memory };
    if (error instanceof Denied) return { verdict: forbidden(check, error, cluster, clean) };
    throw error;
  }
}
