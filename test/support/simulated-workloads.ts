// What a simulated cluster shows to the checks.

export const healthyWorkloads = () => ({
  /** Each is `{name, service: 'namespace/name', failurePolicy?}`. */
  webhooks: [],
  /** For each Service, as `namespace/name`, whether it has a ready endpoint. */
  services: { 'kube-system/kube-dns': true },
  /** For each APIService, whether it is available. */
  apiServices: { 'v1.apps': true },
  /** For each Lease, whether it is renewed. A managed cluster hides them, and so does this one. */
  leases: {},
  /** The Deployments of the namespace `shop`, each `{name, available}` out of 2 replicas. */
  deployments: [],
});

function serviceName(key) {
  const [namespace, name] = key.split('/');
  return { namespace, name };
}

const slices = ({ services }, within) => ({
  items: Object.entries(services)
    .map(([key, ready]) => ({ ...serviceName(key), ready }))
    .filter(({ namespace }) => namespace === (within ?? namespace))
    .map(({ namespace, name, ready }) => ({
      metadata: { namespace, labels: { 'kubernetes.io/service-name': name } },
      endpoints: [{ conditions: { ready } }],
    })),
});

const webhookConfiguration = ({ name, service, failurePolicy = 'Fail' }) => ({
  metadata: { name },
  webhooks: [{ name: 'hook.test', failurePolicy, clientConfig: { service: serviceName(service) } }],
});

const apiService = ([name, available]) => ({
  metadata: { name },
  status: { conditions: [{ type: 'Available', status: available ? 'True' : 'False' }] },
});

const deployment = ({ name, available }) => ({
  metadata: { name, namespace: 'shop', generation: 1 },
  spec: { replicas: 2 },
  status: {
    observedGeneration: 1,
    replicas: 2,
    updatedReplicas: 2,
    availableReplicas: available || undefined,
  },
});

export function workloadResource(workloads, path) {
  const [, namespace, plural, name] =
    /^\/(?:api|apis\/[^/]+)\/v1(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?$/.exec(path) ?? [];
  if (path === '/apis/apps/v1')
    return { resources: [{ name: 'deployments', kind: 'Deployment', namespaced: true }] };
  switch (plural) {
    case 'validatingwebhookconfigurations':
      return { items: workloads.webhooks.map(webhookConfiguration) };
    case 'mutatingwebhookconfigurations':
      return { items: [] };
    case 'endpointslices':
      return slices(workloads, namespace);
    case 'services':
      return `${namespace}/${name}` in workloads.services ? { spec: {} } : undefined;
    case 'apiservices':
      return { items: Object.entries(workloads.apiServices).map(apiService) };
    case 'leases':
      if (!(name in workloads.leases)) return undefined;
      return { spec: { renewTime: new Date(workloads.leases[name] ? Date.now() : 0) } };
    case 'deployments': {
      const items = (namespace ?? 'shop') === 'shop' ? workloads.deployments.map(deployment) : [];
      return name ? items.find(({ metadata }) => metadata.name === name) : { items };
    }
  }
}
