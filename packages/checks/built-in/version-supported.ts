import { inVersionRange } from '#contract';
import { type BuiltInCheck, type CheckedCluster, passed, unknown, type Verdict } from '../check.ts';
import type { Distribution } from '../end-of-life.ts';

const DAY_MS = 86_400_000;
const providers = ['eks', 'gke', 'aks'] as const;

/** EKS and GKE also name themselves in their versions, such as `v1.34.1-gke.1200`. */
const distributionOf = ({ provider, kubernetesVersion }: CheckedCluster): Distribution =>
  providers.find((name) => name === provider.toLowerCase()) ??
  providers.find((name) => kubernetesVersion.includes(`-${name}`)) ??
  'upstream';

const endOfLife = (message: string): Verdict => ({
  status: 'False',
  reason: 'EndOfLife',
  severity: 'warning',
  message,
  confirmed: true,
});

export const versionSupported: BuiltInCheck<void> = {
  type: 'VersionSupported',
  about: {
    severity: 'warning',
    summary: "The cluster's Kubernetes version still gets fixes",
    reason: 'EndOfLife',
    remedy:
      'Upgrade the cluster. If you pay for extended support, ask the operator to put its date in `ROLLCALL_END_OF_LIFE_FILE`.',
  },
  rights: [],
  read: () => Promise.resolve(),
  judge(_replies, { cluster, now, endOfLife: table }) {
    const minor = /^v?(\d{1,4}\.\d{1,4})\b/.exec(cluster.kubernetesVersion)?.[1];
    if (!minor) return { verdict: unknown('NotApplicable', 'The version has no number.') };
    const distribution = distributionOf(cluster);
    const dates = table[distribution];
    const support =
      distribution === 'upstream' ? 'Support' : `${distribution.toUpperCase()} standard support`;
    const subject = `${support} for Kubernetes ${minor}`;
    const isOver = (lastDay: string): boolean => now >= Date.parse(lastDay) + DAY_MS;

    const lastDay = dates[minor];
    if (lastDay && isOver(lastDay))
      return { verdict: endOfLife(`${subject} ended on ${lastDay}.`) };
    if (lastDay) return { verdict: passed('Supported', `${subject} ends on ${lastDay}.`) };
    const laterOneIsOver = Object.entries(dates).some(
      ([other, day]) => inVersionRange(other, `>${minor}`) && isOver(day),
    );
    if (laterOneIsOver) return { verdict: endOfLife(`${subject} has ended.`) };
    return { verdict: passed('Supported', `No end of life is known for Kubernetes ${minor}.`) };
  },
};
