// Whether an object is healthy by its own status, for a check that has no expression.
import { z } from 'zod';
import { conditionIn, conditionsSchema } from '../status-conditions.ts';

const count = z.number().catch(0);
const text = z.string().optional().catch(undefined);

const objectSchema = z.object({
  metadata: z.object({ generation: count }).catch({ generation: 0 }),
  spec: z
    .object({
      replicas: z.number().catch(1),
      updateStrategy: z
        .object({ type: text, rollingUpdate: z.object({ partition: count }).optional() })
        .catch({}),
    })
    .catch({ replicas: 1, updateStrategy: {} }),
  status: z.preprocess(
    (status) => (typeof status === 'object' && !Array.isArray(status) && status) || {},
    z.object({
      observedGeneration: z.number().optional().catch(undefined),
      conditions: conditionsSchema.catch([]),
      phase: text,
      replicas: count,
      updatedReplicas: count,
      readyReplicas: count,
      availableReplicas: count,
      desiredNumberScheduled: count,
      updatedNumberScheduled: count,
      numberAvailable: count,
    }),
  ),
});
type Parsed = z.infer<typeof objectSchema>;

/** What is wrong with an object, or undefined. */
type Rule = (object: Parsed) => string | undefined;

const shortOf = (have: number, want: number, what: string): string | undefined =>
  have < want ? `${have} of ${want} ${what}` : undefined;

const deployment: Rule = ({ spec, status }) => {
  if (conditionIn(status, 'Progressing')?.reason === 'ProgressDeadlineExceeded')
    return 'its rollout is past its deadline';
  return (
    shortOf(status.availableReplicas, spec.replicas, 'replicas available') ??
    shortOf(status.updatedReplicas, Math.max(spec.replicas, status.replicas), 'replicas updated')
  );
};

const daemonSet: Rule = ({ spec, status }) => {
  const rolls = spec.updateStrategy.type !== 'OnDelete';
  const wanted = status.desiredNumberScheduled;
  return (
    shortOf(status.numberAvailable, wanted, 'pods available') ??
    shortOf(status.updatedNumberScheduled, rolls ? wanted : 0, 'pods updated')
  );
};

const statefulSet: Rule = ({ spec: { replicas, updateStrategy }, status }) => {
  const { type, rollingUpdate } = updateStrategy;
  const toUpdate = type === 'OnDelete' ? 0 : replicas - (rollingUpdate?.partition ?? 0);
  return (
    shortOf(status.readyReplicas, replicas, 'replicas ready') ??
    shortOf(status.updatedReplicas, toUpdate, 'replicas updated')
  );
};

const byConditions: Rule = ({ status }) => {
  const bad = ['Failed', 'Stalled'].find((type) => conditionIn(status, type)?.status === 'True');
  if (bad) return `${bad} is True`;
  if (status.phase === 'Succeeded') return undefined;
  const good = conditionIn(status, 'Ready') ?? conditionIn(status, 'Available');
  if (!good) return /^(Pending|Failed|Lost)$/.test(status.phase ?? '') ? status.phase : undefined;
  if (good.status === 'True') return undefined;
  return `${good.type} is ${good.status}${good.reason ? `: ${good.reason}` : ''}`;
};

/** The kinds that `kubectl rollout status` knows. */
const workloads = new Map([
  ['apps/v1 Deployment', deployment],
  ['apps/v1 DaemonSet', daemonSet],
  ['apps/v1 StatefulSet', statefulSet],
]);

/** What is wrong with an object, or undefined if it is healthy. */
export function problemOf(
  { apiVersion, kind }: { apiVersion: string; kind: string },
  object: object,
): string | undefined {
  const parsed = objectSchema.parse(object);
  const workload = workloads.get(`${apiVersion} ${kind}`);
  const { generation } = parsed.metadata;
  const { observedGeneration = workload ? 0 : generation } = parsed.status;
  const unseen =
    observedGeneration < generation ? 'its controller has not seen its last change' : undefined;
  return (workload ?? byConditions)(parsed) ?? unseen;
}
