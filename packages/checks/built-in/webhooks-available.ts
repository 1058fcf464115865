import { z } from 'zod';
import { type BuiltInCheck, type Fault, passed } from '../check.ts';
import { keptFrom } from '../reader.ts';
import {
  readReadyServices,
  readServiceKind,
  serviceKey,
  type ServiceName,
  serviceRights,
} from './services.ts';

const GROUP = 'admissionregistration.k8s.io';
const CONFIGURATIONS = ['validatingwebhookconfigurations', 'mutatingwebhookconfigurations'];
/** The API server calls this one over loopback, whatever its endpoints. */
const API_SERVER = 'default/kubernetes';

const configurationSchema = z.object({
  metadata: z.object({ name: z.string() }),
  webhooks: z
    .array(
      z.object({
        name: z.string(),
        failurePolicy: z.string().optional(),
        clientConfig: z.object({
          service: z.object({ namespace: z.string(), name: z.string() }).optional(),
        }),
      }),
    )
    .nullish(),
});

/** A webhook that rejects requests while its Service is down. */
interface Webhook {
  /** Its configuration's name, a slash, and its own. */
  name: string;
  service: ServiceName;
}

const webhooksSchema = keptFrom(configurationSchema, ({ metadata, webhooks }): Webhook[] =>
  (webhooks ?? []).flatMap(({ name, failurePolicy, clientConfig: { service } }) =>
    service && failurePolicy !== 'Ignore' && serviceKey(service) !== API_SERVER
      ? [{ name: `${metadata.name}/${name}`, service }]
      : [],
  ),
);

export const webhooksAvailable: BuiltInCheck<Fault[]> = {
  type: 'WebhooksAvailable',
  about: {
    severity: 'critical',
    summary: 'Every admission webhook with `failurePolicy: Fail` has a ready endpoint',
    reason: 'WebhookUnavailable',
    remedy:
      'The cluster rejects every request that the webhook matches. Repair the pods behind the Service. If their add-on was uninstalled, delete the webhook configuration, whose name comes before the slash.',
  },
  rights: [{ apiGroups: [GROUP], resources: CONFIGURATIONS, verbs: ['list'] }, ...serviceRights],
  async read(reader) {
    const webhooks: Webhook[] = [];
    for (const plural of CONFIGURATIONS)
      webhooks.push(
        ...(await reader.collect({ apiVersion: `${GROUP}/v1`, plural }, webhooksSchema)),
      );
    const ready = await readReadyServices(
      reader,
      webhooks.map(({ service }) => service.name),
    );
    const kinds = new Map<string, string>();
    const faults = new Map<string, Fault>();
    for (const { name, service } of webhooks) {
      const key = serviceKey(service);
      if (ready.has(key)) continue;
      const kind = kinds.get(key) ?? (await readServiceKind(reader, service));
      kinds.set(key, kind);
      const problem = kind === 'missing' ? 'does not exist' : 'has no ready endpoint';
      if (kind !== 'external') faults.set(name, { name, detail: `Service ${key} ${problem}` });
    }
    return [...faults.values()];
  },
  judge: (faults) => ({
    verdict:
      faults.length === 0
        ? passed('AllWebhooksAvailable')
        : {
            status: 'False',
            reason: 'WebhookUnavailable',
            severity: 'critical',
            message: 'Webhooks that are down and block requests',
            faults,
          },
  }),
};
