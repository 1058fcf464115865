import { randomUUID } from 'node:crypto';
import { podReply } from '../../test/support/simulated-pods.ts';

const fields = (names: string[]) => Object.fromEntries(names.map((name) => [`f:${name}`, {}]));
const CONDITIONS = ['Initialized', 'Ready', 'ContainersReady', 'PodScheduled'];
const TIME = '2026-01-01T00:00:00Z';

/** A Deployment's pod of about 3 KB, half of which is metadata. One in 100 has the image log4j-app. */
function podAt(index: number) {
  const app = index % 100 === 0 ? 'log4j-app' : `service-${index % 40}`;
  const image = `registry.example.com/team/${app}:1.${index % 9}.0`;
  const env = Array.from({ length: 8 }, (_, at) => ({ name: `SETTING_${at}`, value: `${at}` }));
  const container = { name: 'main', image, env, resources: { limits: { memory: '512Mi' } } };
  const managed = (manager: string, fieldsV1: object) => ({
    manager,
    operation: 'Update',
    apiVersion: 'v1',
    time: TIME,
    fieldsType: 'FieldsV1',
    fieldsV1,
  });
  const keyed = (names: string[], inner: string[]) =>
    Object.fromEntries(names.map((name) => [`k:{"name":"${name}"}`, fields(inner)]));
  return {
    metadata: {
      name: `${app}-7d9c8b6f54-${index.toString(36).padStart(5, 'x')}`,
      namespace: `team-${index % 10}`,
      uid: randomUUID(),
      resourceVersion: String(1e6 + index),
      creationTimestamp: TIME,
      labels: { app, 'pod-template-hash': '7d9c8b6f54' },
      ownerReferences: [
        { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: app, uid: randomUUID() },
      ],
      managedFields: [
        managed('kube-controller-manager', {
          'f:spec': keyed(
            env.map(({ name }) => name),
            ['name', 'value'],
          ),
        }),
        managed('kubelet', {
          'f:status': keyed(CONDITIONS, ['lastTransitionTime', 'status', 'type']),
        }),
      ],
    },
    spec: { containers: [container], nodeName: 'node-1', serviceAccountName: app },
    status: {
      phase: 'Running',
      conditions: CONDITIONS.map((type) => ({ type, status: 'True', lastTransitionTime: TIME })),
      containerStatuses: [
        { name: 'main', ready: true, image, imageID: `sha256:${'0'.repeat(64)}` },
      ],
    },
  };
}

/** A handler that serves pods after a delay. Replies are made once, so they cost the machine little. */
export function realisticPods({ pods, delayMs }: { pods: number; delayMs: number }) {
  const all = Array.from({ length: pods }, (_, index) => podAt(index));
  const replies = new Map<string, Buffer | undefined>();
  return (request, response) => {
    const key = `${request.url} ${request.headers.accept}`;
    if (!replies.has(key)) {
      const reply = podReply(all, {
        url: request.url,
        headers: { accept: '', ...request.headers },
      });
      replies.set(key, reply && Buffer.from(JSON.stringify(reply)));
    }
    const body = replies.get(key);
    if (!body) return false;
    setTimeout(() => response.setHeader('content-type', 'application/json').end(body), delayMs);
  };
}
