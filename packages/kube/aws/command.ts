import { parseArgs } from 'node:util';

/** An EKS cluster to sign a token for, and the role to sign it as. */
export interface EksTarget {
  clusterName: string;
  region?: string;
  roleArn?: string;
}

/** The name of a command's program, without its folder, its extension or any arguments. */
export const programOf = (command: string): string =>
  (command.split(/\s+-/, 1)[0]?.split(/[/\\]/).at(-1) ?? '').replace(/(\.exe)?([\s=].*)?$/s, '');

const text = { type: 'string' } as const;
const flags = {
  'cluster-name': text,
  'cluster-id': { ...text, short: 'i' },
  'role-arn': text,
  role: { ...text, short: 'r' },
  region: text,
};

/** Reads the flags that AWS's token commands take. A single word is the cluster's name. */
export function eksTargetInArgs(args: string[]): Partial<EksTarget> {
  const { values, positionals } = parseArgs({ args, options: flags, strict: false });
  const first = (...names: string[]): string | undefined =>
    names.map((name) => values[name]).find((value) => typeof value === 'string');
  return {
    clusterName:
      first('cluster-name', 'cluster-id') ?? (args.length === 1 ? positionals[0] : undefined),
    region: first('region'),
    roleArn: first('role-arn', 'role'),
  };
}

/** The word that makes each program print an EKS token. */
const tokenCommands = new Map([
  ['aws', 'get-token'],
  ['aws-iam-authenticator', 'token'],
  ['argocd-k8s-auth', 'aws'],
]);

/** What an exec plugin would sign a token for, if it is one of those that print EKS tokens. */
export function eksTargetOf(command: string, args: string[]): EksTarget | undefined {
  const word = tokenCommands.get(programOf(command));
  const { clusterName, ...rest } = eksTargetInArgs(args);
  return word && args.includes(word) && clusterName ? { clusterName, ...rest } : undefined;
}
