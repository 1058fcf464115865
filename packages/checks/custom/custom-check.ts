import { type CheckState, customCheckType } from '#contract';
import { CannotJudge, type Check, type Denial, type Fault, passed } from '../check.ts';
import { qualifiedName } from '../reader.ts';
import { digest } from '../run-check.ts';
import type { Evaluator } from './evaluator.ts';
import { problemOf } from './object-health.ts';
import { type KubernetesObject, readObjects } from './read-objects.ts';

/** How many objects were found, and those at fault. Undefined if the kind is not served. */
type Inspection = { found: number; faults: Fault[] } | undefined;

const nameOf = ({ metadata: { namespace, name } }: KubernetesObject): string =>
  namespace ? `${namespace}/${name}` : name;

/** Two kubectl commands that grant exactly the request that was refused. */
function grantCommand(check: string, { verb, resource, user = 'USER' }: Denial): string {
  // A check that was changed needs another role.
  const name = `rollcall-check-${check}-${Buffer.from(digest(JSON.stringify([resource, user]))).toString('hex', 0, 4)}`;
  const [kubectl, role] = resource.namespace
    ? [`kubectl -n ${resource.namespace}`, 'role']
    : ['kubectl', 'clusterrole'];
  const only = resource.name ? ` --resource-name=${resource.name}` : '';
  return (
    `${kubectl} create ${role} ${name} --verb=${verb} --resource=${qualifiedName(resource)}${only} && ` +
    `${kubectl} create ${role}binding ${name} --${role}=${name} --user=${user}`
  );
}

function describeNone({ kind, namespace, name, labelSelector }: CheckState['resource']): string {
  const which = name ? ` named ${name}` : labelSelector ? ` with ${labelSelector}` : '';
  return `There is no ${kind}${which}${namespace ? ` in ${namespace}` : ''}.`;
}

/** The check that an org has defined. */
export function customCheck(
  { name, uid, severity, resource, healthy }: CheckState,
  org: string,
  evaluator: Evaluator,
): Check<Inspection> {
  async function findFaults(objects: KubernetesObject[]): Promise<Fault[]> {
    if (healthy === null || objects.length === 0) {
      return objects
        .map((object) => ({ name: nameOf(object), detail: problemOf(resource, object) }))
        .filter(({ detail }) => detail !== undefined);
    }
    const results = await evaluator.evaluate(org, healthy, objects);
    const faults = objects.flatMap((object, index) => {
      const result = results[index];
      const failed = result && 'healthy' in result && !result.healthy;
      return failed ? [{ name: nameOf(object), detail: result.detail }] : [];
    });
    // An object that cannot be judged does not hide one that is unhealthy.
    const error = results.find((result) => 'error' in result)?.error;
    if (faults.length > 0 || !error) return faults;
    throw new CannotJudge('CheckError', `The expression failed: ${error}.`);
  }

  const failure = { status: 'False', reason: 'CheckFailed', severity } as const;
  return {
    type: customCheckType(name),
    revision: digest(JSON.stringify([uid, resource, healthy])),
    grantCommand: (denial) => grantCommand(name, denial),
    async read(reader) {
      const objects = await readObjects(reader, resource);
      return objects && { found: objects.length, faults: await findFaults(objects) };
    },
    judge(inspection) {
      if (!inspection) {
        const message = `The cluster serves no ${resource.kind} in ${resource.apiVersion}.`;
        return { verdict: { ...failure, message } };
      }
      const { found, faults } = inspection;
      if (found === 0) return { verdict: { ...failure, message: describeNone(resource) } };
      if (faults.length === 0) return { verdict: passed('CheckPassed') };
      return { verdict: { ...failure, message: `Unhealthy ${resource.kind} objects`, faults } };
    },
  };
}
