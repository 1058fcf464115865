import type { LoggedCluster } from '#contract';

/** The number of GPUs of all vendors. Null if the credential may not list nodes. */
export const gpusOf = ({ nvidiaGpu, amdGpu }: LoggedCluster): number | null =>
  nvidiaGpu === null || amdGpu === null ? null : nvidiaGpu + amdGpu;

/** The reasons of the conditions beside Ready that are False. */
export const warningsOf = ({ conditions }: LoggedCluster): string[] =>
  conditions.flatMap(({ type, status, reason }) =>
    type !== 'Ready' && status === 'False' ? reason : [],
  );

export const describeCredential = ({ credential, renew }: LoggedCluster): string =>
  `${credential.kind}, generation ${credential.generation}${renew ? ', renewed by Rollcall' : ''}`;
