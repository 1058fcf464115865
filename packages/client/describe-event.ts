import type { RollcallEvent } from '#contract';
import { describeSourceOrigin, describeSyncOrigin } from './describe-bridge.ts';
import { describeResource } from './describe-check.ts';
import { describeEndpoint } from './describe-cluster.ts';
import { describeCoverage, describeSilence, shortSilenceId } from './describe-silence.ts';
import { describeDifference, differences } from './differences.ts';
import { describeGrant } from './rights.ts';

/** What an event changed, in one line for a person. */
export function describeEvent(event: RollcallEvent): string {
  switch (event.type) {
    case 'ClusterRegistered': {
      const { kubernetesVersion: version } = event.data;
      return describeEndpoint(event.data) + (version && `, Kubernetes ${version}`);
    }
    case 'ClusterRotated': {
      const { endpoint, credential, previous } = event.data;
      const place = credential.kind === 'agent' ? describeEndpoint(event.data) : `at ${endpoint}`;
      const moved = endpoint === previous.endpoint ? '' : `, now ${place}`;
      const revoked = previous.revoked ? ', older tokens revoked' : '';
      return `${credential.kind}, generation ${credential.generation}${moved}${revoked}`;
    }
    case 'ClusterConditionChanged': {
      const { type, status, reason, message, removed } = event.data;
      if (removed) return `${type} is gone: ${message}`;
      return `${type}=${status} (${reason})${message && `: ${message}`}`;
    }
    case 'ClusterUpdated':
    case 'ClusterInventoryChanged':
    case 'OrgUpdated': {
      const { previous, ...current } = event.data;
      return differences(previous, current).map(describeDifference).join(', ');
    }
    case 'CheckCreated':
      return `${event.data.name}: ${describeResource(event.data.resource)}${event.data.selector && ` on ${event.data.selector}`}`;
    case 'GrantCreated':
      return `${event.data.name} for ${describeGrant(event.data)}${event.data.reason && ` (${event.data.reason})`}`;
    case 'CheckUpdated':
    case 'GrantUpdated':
    case 'SubscriptionUpdated': {
      const { previous, ...current } = event.data;
      const changes = differences({ ...current, ...previous }, current).map(describeDifference);
      return `${current.name}: ${changes.join(', ')}`;
    }
    case 'SourceCreated':
      return `${event.data.name}: ${event.data.kind} from ${describeSourceOrigin(event.data)}`;
    case 'SyncCreated': {
      const { name, resource, target } = event.data;
      const from = describeSyncOrigin(event.data);
      return `${name}: ${resource.kind} from ${from} to ${target.selector || 'every cluster'}`;
    }
    case 'SourceUpdated':
    case 'SyncUpdated': {
      const { previous, ...current } = event.data;
      const changes = differences(previous, current).filter(({ field }) => field !== 'owner');
      return `${current.name}: ${changes.map(describeDifference).join(', ')}`;
    }
    case 'SourceConditionChanged':
    case 'LocationConditionChanged': {
      const { type, status, reason, message } = event.data;
      const subject = 'name' in event.data ? event.data.name : event.data.location;
      return `${subject}: ${type}=${status} (${reason})${message && `: ${message}`}`;
    }
    case 'SubscriptionCreated':
      return `${event.data.name} (${event.data.kind})${event.data.selector && ` for ${event.data.selector}`}`;
    case 'SilenceCreated':
      return `id ${shortSilenceId(event.data)}: ${describeSilence(event.data)}`;
    case 'SilenceDeleted': {
      const { comment } = event.data;
      const what = comment ? `: ${describeCoverage(event.data, 'Everything')}: ${comment}` : '';
      return `id ${shortSilenceId(event.data)}${what}`;
    }
    case 'ClusterAccessed':
      return `${event.data.method} ${event.data.path}`;
    default:
      return Object.entries(event.data)
        .filter(([key, value]) => value !== null && value !== '' && key !== 'uid')
        .map(
          ([key, value]) => `${key}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
        )
        .join(' ');
  }
}
