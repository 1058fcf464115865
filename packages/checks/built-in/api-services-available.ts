import { z } from 'zod';
import { type BuiltInCheck, type Fault, passed } from '../check.ts';
import { keptFrom } from '../reader.ts';
import { conditionIn, statusSchema } from '../status-conditions.ts';

const API_SERVICES = { apiVersion: 'apiregistration.k8s.io/v1', plural: 'apiservices' };

const faultsSchema = keptFrom(
  z.object({ metadata: z.object({ name: z.string() }), status: statusSchema }),
  ({ metadata, status }): Fault[] => {
    const available = conditionIn(status, 'Available');
    return available?.status === 'False' ? [{ name: metadata.name, detail: available.reason }] : [];
  },
);

export const apiServicesAvailable: BuiltInCheck<Fault[]> = {
  type: 'APIServicesAvailable',
  about: {
    severity: 'warning',
    summary: 'Every aggregated API, such as that of metrics-server, is available',
    reason: 'APIServiceUnavailable',
    remedy:
      'Run `kubectl describe apiservice NAME`, and repair the Service that it names. If its add-on was uninstalled, delete the APIService. Until then, namespaces cannot be deleted.',
  },
  rights: [{ apiGroups: ['apiregistration.k8s.io'], resources: ['apiservices'], verbs: ['list'] }],
  read: (reader) => reader.collect(API_SERVICES, faultsSchema),
  judge: (faults) => ({
    verdict:
      faults.length === 0
        ? passed('AllAPIServicesAvailable')
        : {
            status: 'False',
            reason: 'APIServiceUnavailable',
            severity: 'warning',
            message: 'Unavailable APIServices',
            faults,
          },
  }),
};
