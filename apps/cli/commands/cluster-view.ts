import {
  describeBadPath,
  describeCredential,
  describeEndpoint,
  expiryOf,
  gpusOf,
  type Health,
  healthOf,
  warningsOf,
} from '#client';
import {
  age,
  conditionOf,
  timeLeft,
  type AgentStatus,
  type Cluster,
  type Condition,
} from '#contract';
import {
  ageCell,
  type Cell,
  type Colour,
  type Columns,
  print,
  printRows,
  printTable,
} from '#terminal';
import { statusColours } from './event-view.ts';

const statusCell = (condition?: Condition): Cell =>
  condition && { text: condition.status, colour: statusColours[condition.status] };

export const readyOf = (cluster: Cluster): Condition | undefined => conditionOf(cluster, 'Ready');

const keyValues = (record: object): string[] =>
  Object.entries(record).map(([key, value]) => `${key}=${value}`);

function warningsCell(cluster: Cluster): Cell {
  const text = warningsOf(cluster).join();
  return text ? { text, colour: 'yellow' } : null;
}

const healthColours: Record<Health, Colour> = {
  healthy: 'green',
  degraded: 'yellow',
  down: 'red',
  unknown: 'yellow',
};

function healthCell(cluster: Cluster): Cell {
  const health = healthOf(cluster);
  return { text: health, colour: healthColours[health] };
}

export function clusterColumns(wide: boolean, now: number): Columns<Cluster> {
  const columns: Columns<Cluster> = {
    NAME: ({ name }) => name,
    READY: (cluster) => statusCell(readyOf(cluster)),
    REASON: (cluster) => readyOf(cluster)?.reason,
    VERSION: ({ kubernetesVersion }) => kubernetesVersion || '<unknown>',
    NODES: ({ nodes }) => nodes ?? '<unknown>',
    GPUS: (cluster) => gpusOf(cluster) ?? '<unknown>',
    WARNINGS: warningsCell,
    AGE: ({ registered }) => ageCell(registered, now),
  };
  const wideColumns: Columns<Cluster> = {
    DEFAULT: (cluster) => String(cluster.default),
    PROVIDER: ({ provider }) => provider,
    ENDPOINT: ({ endpoint, credential }) => (credential.kind === 'agent' ? '<agent>' : endpoint),
    LABELS: ({ labels }) => keyValues(labels).join(',') || null,
  };
  return { ...columns, ...(wide && wideColumns), HEALTH: healthCell };
}

/** For a list that was filtered by expiry. */
export const expiryColumns: Columns<Cluster> = {
  EXPIRES: ({ expiring = [] }) =>
    expiring.map(({ expires }) => expires.replace(/\.\d+Z$/, 'Z')).join(', '),
  WHAT: ({ expiring = [] }) => expiring.map(({ what }) => what).join(', '),
};

export const conditionColumns = (now: number): Columns<Condition> => ({
  CONDITION: ({ type }) => type,
  STATUS: statusCell,
  REASON: ({ reason }) => reason,
  SINCE: ({ lastTransitionTime }) => ageCell(lastTransitionTime, now),
  CHECKED: ({ lastHeartbeatTime }) => ageCell(lastHeartbeatTime, now),
  MESSAGE: ({ message }) => message,
});

function agentState(
  { connected, version, since }: AgentStatus,
  when: (time: string) => string,
): string {
  if (version === null) return 'has not joined yet';
  return `${version}, ${connected ? 'connected' : 'disconnected'}${since ? ` since ${when(since)}` : ''}`;
}

export function printCluster(cluster: Cluster, now: number): void {
  const { credential, agent, badPath } = cluster;
  const expires = expiryOf(cluster);
  const when = (time: string): string => `${time} (${age(time, now)} ago)`;
  const fields: Record<string, Cell[]> = {
    Name: [cluster.name],
    Health: [healthCell(cluster)],
    Org: [cluster.org],
    UID: [cluster.uid],
    Revision: [cluster.revision],
    Registered: [when(cluster.registered)],
    Endpoint: [describeEndpoint(cluster)],
    ...(agent && { Agent: [agentState(agent, when)] }),
    ...(badPath && {
      'Bad path': [
        { text: describeBadPath(badPath), colour: 'yellow' },
        `Since ${when(badPath.since)}`,
      ],
    }),
    Provider: [cluster.provider],
    Source: [cluster.source],
    Default: [String(cluster.default)],
    Version: [cluster.kubernetesVersion || '<unknown>'],
    Identity: [cluster.identity ?? '<unknown>'],
    Nodes: [cluster.nodes ?? '<unknown>'],
    GPUs: [gpusOf(cluster) ?? '<unknown>'],
    'Ingress classes': cluster.ingressClasses ?? ['<unknown>'],
    Namespaces: [cluster.namespaces.join(', ') || '<all>'],
    Impersonate: [String(cluster.impersonate ?? false)],
    Labels: keyValues(cluster.labels),
    Annotations: keyValues(cluster.annotations),
    Probe: [keyValues(cluster.probe).join(', ') || '<defaults>'],
    'Skipped checks': [cluster.skipChecks?.join(', ') || null],
    'Server endpoints': cluster.serverEndpoints.map(
      ({ clientCIDR, serverAddress }) => `${clientCIDR}=${serverAddress}`,
    ),
    'Auth info': Object.entries(cluster.authInfo).map(
      ([role, { kind, namespace, name }]) =>
        `${role}=${[kind, namespace, name].filter(Boolean).join('/')}`,
    ),
    'Node selectors': [
      { deployable: '<default>', nodeSelector: cluster.planning.defaultNodeSelector },
      ...(cluster.planning.overrideNodeSelector ?? []),
    ].flatMap(({ deployable, nodeSelector }) =>
      nodeSelector ? `${deployable}: ${keyValues(nodeSelector).join()}` : [],
    ),
    Ephemeral: [String(cluster.ephemeral)],
    'Deregistered at': [
      cluster.deregisterAt && `${cluster.deregisterAt} (${timeLeft(cluster.deregisterAt, now)})`,
    ],
    Credential: [describeCredential(cluster)],
    Rotated: [when(credential.rotated)],
    Expires: [expires && `${expires} (${timeLeft(expires, now)})`],
  };
  printRows(
    Object.entries(fields).flatMap(([label, [first, ...more]]) => [
      [`${label}:`, first],
      ...more.map((value) => ['', value]),
    ]),
  );
  print('');
  printTable(conditionColumns(now), cluster.conditions);
}
