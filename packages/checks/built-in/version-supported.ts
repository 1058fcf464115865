import { type BuiltInCheck, passed, unknown, type Verdict } from '../check.ts';
import { supportOf } from '../end-of-life.ts';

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
    const { version, distribution, endOfLife: lastDay, ended } = supportOf(cluster, table, now);
    if (!version) return { verdict: unknown('NotApplicable', 'The version has no number.') };
    const support =
      distribution === 'upstream' ? 'Support' : `${distribution.toUpperCase()} standard support`;
    const subject = `${support} for Kubernetes ${version}`;
    if (ended)
      return { verdict: endOfLife(`${subject} ${lastDay ? `ended on ${lastDay}` : 'has ended'}.`) };
    if (lastDay) return { verdict: passed('Supported', `${subject} ends on ${lastDay}.`) };
    return { verdict: passed('Supported', `No end of life is known for Kubernetes ${version}.`) };
  },
};
