import { InvalidArgumentError, type Command } from 'commander';
import type { ClusterSettings } from '#contract';
import {
  commaSeparated,
  edits,
  futureTime,
  given,
  pair,
  pairs,
  repeated,
  wholeNumber,
} from './options.ts';

type Reference = NonNullable<ClusterSettings['authInfo']['user']>;

export interface SettingFlags {
  provider?: string;
  default?: boolean;
  namespace?: string[];
  label?: string[];
  annotation?: string[];
  probeInterval?: string;
  probeTimeout?: string;
  failureThreshold?: number;
  skipCheck?: string[];
  serverEndpoint?: string[];
  authUser?: Reference;
  authController?: Reference;
  credentialExpires?: string;
  renew?: boolean;
  impersonate?: boolean;
  ephemeral?: boolean;
  ttl?: string;
  nodeSelector?: string[];
  overrideNodeSelector?: string[];
}

function reference(text: string): Reference {
  const [, kind, namespace, name] = /^([^/]+)\/(?:([^/]+)\/)?([^/]+)$/.exec(text) ?? [];
  if (kind && name) return { kind, name, ...(namespace && { namespace }) };
  throw new InvalidArgumentError('Write KIND/NAME or KIND/NAMESPACE/NAME.');
}

function override(text: string): object {
  const [, deployable, labels = ''] = /^(.+):([^:]*)$/.exec(text) ?? [];
  if (!deployable)
    throw new Error('Write --override-node-selector as DEPLOYABLE:KEY=VALUE,KEY=VALUE.');
  return {
    deployable,
    nodeSelector: pairs('--override-node-selector', commaSeparated(labels).filter(Boolean)),
  };
}

export const withSettingFlags = (command: Command): Command =>
  command
    .optionsGroup('Settings:')
    .option('-l, --label <key=value>', 'a label; repeat it, or use commas', commaSeparated)
    .option('--annotation <key=value>', 'an annotation; repeatable', repeated)
    .option('-n, --namespace <names>', 'bound the cluster to these namespaces', commaSeparated)
    .option('--provider <text>', 'who runs it, such as eks')
    .option('--default', "make it the org's default cluster")
    .option('--no-default', 'make it not the default')
    .option('--probe-interval <duration>', 'time between probes, such as 30s')
    .option('--probe-timeout <duration>', 'time that each step of a probe may take')
    .option('--failure-threshold <count>', 'failed probes before Ready is False', wholeNumber)
    .option('--skip-check <types>', 'checks not to run, such as DNSAvailable', commaSeparated)
    .option(
      '--server-endpoint <cidr=address>',
      'address for clients in a range; repeatable',
      repeated,
    )
    .option('--auth-user <kind/[namespace/]name>', 'where people find a credential', reference)
    .option('--auth-controller <kind/[namespace/]name>', 'where controllers find one', reference)
    .option('--credential-expires <when>', 'when an opaque token expires', futureTime)
    .option('--renew', "have Rollcall renew a service account's token at half its life")
    .option('--no-renew', 'do not renew the token')
    .option(
      '--impersonate',
      "have the gateway act as each caller, so that the cluster's RBAC decides",
    )
    .option('--no-impersonate', 'have it act as the registered credential')
    .option('--ephemeral', 'never alert on it')
    .option('--no-ephemeral', 'alert on it')
    .option('--ttl <duration>', 'deregister it after this long')
    .option('--node-selector <key=value>', 'where deployables run by default', commaSeparated)
    .option(
      '--override-node-selector <deployable:key=value>',
      'where one of them runs; repeatable',
      repeated,
    );

/** The settings that the flags name, and no others, yet to be checked against the contract. */
export function settingsFrom(flags: SettingFlags): Record<string, unknown> {
  const settings = given({
    provider: flags.provider,
    default: flags.default,
    namespaces: flags.namespace,
    labels: pairs('--label', flags.label),
    annotations: pairs('--annotation', flags.annotation),
    probe: given({
      interval: flags.probeInterval,
      timeout: flags.probeTimeout,
      failureThreshold: flags.failureThreshold,
    }),
    skipChecks: flags.skipCheck,
    serverEndpoints: flags.serverEndpoint
      ?.map((text) => pair('--server-endpoint', text))
      .map(([clientCIDR, serverAddress]) => ({ clientCIDR, serverAddress })),
    authInfo: given({ user: flags.authUser, controller: flags.authController }),
    credentialExpires: flags.credentialExpires,
    renew: flags.renew,
    impersonate: flags.impersonate,
    ephemeral: flags.ephemeral,
    ttl: flags.ttl,
    planning: given({
      defaultNodeSelector: pairs('--node-selector', flags.nodeSelector),
      overrideNodeSelector: flags.overrideNodeSelector?.map(override),
    }),
  });
  return settings ?? {};
}

/** The flags' settings as a merge patch. */
export function patchFrom(flags: SettingFlags): Record<string, unknown> {
  const whole = (target?: Reference): object | undefined =>
    target && { namespace: null, ...target };
  const { label, annotation, authUser, authController, ...rest } = flags;
  return {
    ...settingsFrom(rest),
    ...given({
      labels: edits('--label', label),
      annotations: edits('--annotation', annotation),
      authInfo: given({ user: whole(authUser), controller: whole(authController) }),
    }),
  };
}
