import type { BuiltInCheck } from '../check.ts';
import { apiServicesAvailable } from './api-services-available.ts';
import { controllersRunning } from './controllers-running.ts';
import { dnsAvailable } from './dns-available.ts';
import { nodesReady } from './nodes-ready.ts';
import { versionSupported } from './version-supported.ts';
import { webhooksAvailable } from './webhooks-available.ts';

/** Scheduling, the rights of the service account and the manual's table all follow this list. */
export const builtInChecks: BuiltInCheck[] = [
  nodesReady,
  webhooksAvailable,
  apiServicesAvailable,
  controllersRunning,
  dnsAvailable,
  versionSupported,
];
