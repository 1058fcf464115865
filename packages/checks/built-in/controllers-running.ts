import { z } from 'zod';
import { type BuiltInCheck, passed, unknown } from '../check.ts';
import { digest } from '../run-check.ts';

const NAMESPACE = 'kube-system';
const NAMES = ['kube-scheduler', 'kube-controller-manager'];
const LEAST_GRACE_MS = 60_000;
const LONGEST_GRACE_MS = 3_600_000;
/** A Lease that was not yet seen to move is read again after this long. */
const SECOND_LOOK_MS = 10_000;

const leaseSchema = z.object({
  spec: z
    .object({ renewTime: z.string().nullish(), leaseDurationSeconds: z.number().nullish() })
    .default({}),
});
type Lease = z.infer<typeof leaseSchema>['spec'] & { name: string };

/** For each Lease: a digest of its renewTime, and since when Rollcall has seen that value. */
const memorySchema = z
  .record(z.string(), z.object({ renewal: z.string(), since: z.number() }))
  .catch({});

const graceMs = ({ leaseDurationSeconds }: Lease): number =>
  Math.min(Math.max(LEAST_GRACE_MS, 2000 * (leaseDurationSeconds ?? 0)), LONGEST_GRACE_MS);

export const controllersRunning: BuiltInCheck<Lease[]> = {
  type: 'ControllersRunning',
  about: {
    severity: 'critical',
    summary: 'The scheduler and the controller manager keep renewing their Leases',
    reason: 'LeaseStale',
    remedy:
      'Without the scheduler no new pod starts, and without the controller manager nothing is repaired or scaled. Read the log of the one that is named. If both stopped together, check whether etcd is out of space.',
  },
  rights: [
    {
      namespace: NAMESPACE,
      apiGroups: ['coordination.k8s.io'],
      resources: ['leases'],
      resourceNames: NAMES,
      verbs: ['get'],
    },
  ],
  async read(reader) {
    const resource = {
      apiVersion: 'coordination.k8s.io/v1',
      plural: 'leases',
      namespace: NAMESPACE,
    };
    const leases: Lease[] = [];
    for (const name of NAMES) {
      const lease = await reader.get({ ...resource, name }, leaseSchema);
      if (lease) leases.push({ name, ...lease.spec });
    }
    return leases;
  },
  /** renewTime is only compared with itself, so the cluster's clock does not matter. */
  judge(leases, { now, memory: stored }) {
    if (leases.length === 0) {
      const message = 'The cluster shows no Lease of a scheduler or a controller manager.';
      return { verdict: unknown('NotApplicable', message) };
    }
    const earlier = memorySchema.parse(stored);
    const seen = leases.map((lease) => {
      const renewal = digest(lease.renewTime ?? '');
      const before = earlier[lease.name];
      const since = before?.renewal === renewal ? before.since : now;
      const moved = before !== undefined && before.renewal !== renewal;
      return { name: lease.name, renewal, since, moved, staleAt: since + graceMs(lease) };
    });
    const memory = Object.fromEntries(
      seen.map(({ name, renewal, since }) => [name, { renewal, since }]),
    );
    const stale = seen.filter(({ staleAt }) => now >= staleAt);
    if (stale.length > 0) {
      return {
        memory,
        verdict: {
          status: 'False',
          reason: 'LeaseStale',
          severity: 'critical',
          message: 'Leases that are no longer renewed',
          faults: stale.map(({ name }) => ({ name: `${NAMESPACE}/${name}` })),
          confirmed: true,
        },
      };
    }
    const unproven = seen.filter(({ moved }) => !moved).map(({ staleAt }) => staleAt);
    if (unproven.length === 0) return { memory, verdict: passed('LeasesRenewed') };
    return { memory, lookAgainAt: Math.min(now + SECOND_LOOK_MS, ...unproven) };
  },
};
