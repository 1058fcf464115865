import type { Command } from 'commander';
import type { Limits } from '#contract';
import type { Columns } from '#terminal';
import { given, names } from './options.ts';

export interface LimitFlags {
  scope?: string;
  namespace?: string[];
  kubernetesGroup?: string[];
}

/** The flags that tokens and grants share. */
export const withLimitFlags = (command: Command): Command =>
  command
    .option('--scope <selector>', 'the only clusters that it changes, silences and enters')
    .option('-n, --namespace <names>', 'the only namespaces that it reaches', names)
    .option('--kubernetes-group <names>', 'its groups on clusters that impersonate', names);

export const limitsFrom = ({ scope, namespace, kubernetesGroup }: LimitFlags): Partial<Limits> => ({
  ...given({ scope, namespaces: namespace, kubernetesGroups: kubernetesGroup }),
});

export const limitColumns: Columns<Partial<Limits>> = {
  SCOPE: ({ scope }) => scope || '<all>',
  NAMESPACES: ({ namespaces }) => namespaces?.join() || '<all>',
  'KUBERNETES-GROUPS': ({ kubernetesGroups }) => kubernetesGroups?.join() || null,
};
