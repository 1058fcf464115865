import type { SourceState } from '#contract';
import type { Provider } from '#kube';
import { clusterProfileStrategy } from './sources/cluster-profile.ts';
import { controllerSecret } from './sources/cluster-registry.ts';
import type { Strategy } from './sources/strategy.ts';

/** `providers` are those that the source's org may use, in the order of the operator's file. */
type StrategyFactory = (source: SourceState, providers: Provider[]) => Strategy;

const strategies: Record<SourceState['kind'], StrategyFactory> = {
  ClusterProfile: clusterProfileStrategy,
  Cluster: () => controllerSecret,
};

export const strategyFor: StrategyFactory = (source, providers) =>
  strategies[source.kind](source, providers);
