import { type BuiltInCheck, passed, unknown } from '../check.ts';
import { Denied, type Reader } from '../reader.ts';
import { hasFailed, type Nodes, readNodes } from './nodes.ts';
import { readReadyServices, readServiceKind, serviceKey, serviceRights } from './services.ts';

/** Where distributions keep their DNS Service. */
const PLACES = [
  { namespace: 'kube-system', names: ['kube-dns', 'coredns', 'rke2-coredns-rke2-coredns'] },
  { namespace: 'openshift-dns', names: ['dns-default'] },
];

type Dns =
  | { state: 'ready' | 'noService' }
  /** `nodes` is undefined if the credential may not list them. */
  | { state: 'down'; service: string; nodes: Nodes | undefined };

const readNodesIfAllowed = (reader: Reader): Promise<Nodes | undefined> =>
  reader.once(readNodes).catch((error: unknown) => {
    if (error instanceof Denied) return undefined;
    throw error;
  });

export const dnsAvailable: BuiltInCheck<Dns> = {
  type: 'DNSAvailable',
  about: {
    severity: 'critical',
    summary: "The cluster's DNS Service has a ready endpoint",
    reason: 'NoDNSEndpoints',
    remedy:
      'Pods cannot resolve names. Find out why the DNS pods are not ready: `kubectl -n kube-system describe pods -l k8s-app=kube-dns`.',
  },
  // openshift-dns exists in few clusters, so it is read with the rights for webhooks.
  rights: serviceRights.map((right) => ({ ...right, namespace: 'kube-system' })),
  async read(reader) {
    const within = PLACES.filter(({ namespace }) => reader.bound.includes(namespace));
    for (const { namespace, names } of within.length > 0 ? within : PLACES) {
      if ((await readReadyServices(reader, names, namespace)).size > 0) return { state: 'ready' };
      for (const service of names.map((name) => ({ namespace, name }))) {
        if ((await readServiceKind(reader, service)) !== 'endpoints') continue;
        const nodes = await readNodesIfAllowed(reader);
        return { state: 'down', service: serviceKey(service), nodes };
      }
    }
    return { state: 'noService' };
  },
  judge(dns, { now }) {
    if (dns.state !== 'down') {
      const noService = unknown('NotApplicable', 'The cluster has no DNS Service.');
      return { verdict: dns.state === 'ready' ? passed('DNSEndpointsReady') : noService };
    }
    const { service, nodes } = dns;
    if (nodes?.ready === 0 && !nodes.notReady.some((node) => hasFailed(node, now)))
      return { verdict: unknown('NotApplicable', 'The cluster has no node to run DNS on.') };
    const message = `The Service ${service} has no ready endpoint.`;
    return {
      verdict: { status: 'False', reason: 'NoDNSEndpoints', severity: 'critical', message },
    };
  },
};
