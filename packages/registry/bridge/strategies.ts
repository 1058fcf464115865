import type { SourceState } from '#contract';
import type { Provider } from '#kube';
import { credentialProvider, labelledSecret } from './sources/cluster-profile.ts';
import { controllerSecret } from './sources/cluster-registry.ts';
import type { Strategy } from './sources/strategy.ts';

/** `providers` are those that the source's org may use, in the order of the operator's file. */
export function strategyFor({ kind, consumer }: SourceState, providers: Provider[]): Strategy {
  if (kind === 'Cluster') return controllerSecret;
  return consumer === undefined ? credentialProvider(providers) : labelledSecret(consumer);
}
