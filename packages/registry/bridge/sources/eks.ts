import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import {
  labelKeySchema,
  type Labels,
  MAX_LABELS,
  parseSelector,
  type SourceState,
  toDnsLabel,
} from '#contract';
import { type ListedEksCluster, listEksClusters } from '#kube';
import { cannotImport, type Entry, type Listed, type Listing } from './entry.ts';

const REGIONS_AT_ONCE = 4;

/** Tags may hold spaces, colons and more. Each run of what a label may not becomes a hyphen. */
const toWord = (text: string): string =>
  text
    .replace(/[^\w.-]+/g, '-')
    .replace(/^[_.-]+/, '')
    .slice(0, 63)
    .replace(/[_.-]+$/, '');

/** A cluster's tags as labels, without those that AWS sets itself. */
function labelsOfTags(tags: Record<string, string> = {}): Labels {
  const labels = Object.entries(tags)
    .filter(([key]) => !key.startsWith('aws:'))
    .map(
      ([key, value]) => [labelKeySchema.safeParse(key).data ?? toWord(key), toWord(value)] as const,
    )
    .filter(([key]) => key !== '')
    .sort(([one], [other]) => (one < other ? -1 : 1));
  return Object.fromEntries(labels.slice(0, MAX_LABELS));
}

const statuses: Record<string, Pick<Entry, 'skip' | 'wait'>> = {
  CREATING: { wait: 'Waiting for EKS to create it.' },
  PENDING: { wait: 'Waiting for EKS to create it.' },
  FAILED: { wait: 'EKS reports it as FAILED.' },
  DELETING: { skip: 'EKS is deleting it.' },
};

function toEntry(source: SourceState, region: string, listed: ListedEksCluster): Entry {
  const { name, description, problem = 'the answer was empty' } = listed;
  const {
    status = '',
    endpoint: server,
    certificateAuthority,
    tags,
    createdAt,
  } = description ?? {};
  const caData = certificateAuthority?.data;
  const config = { clusterName: name, region, roleArn: source.roleArn };
  const created = Number(createdAt) || 0;
  return {
    object: `${region}/${name}`,
    uid: `${region}/${name}`,
    version: JSON.stringify([server, caData, tags, problem]),
    created,
    name: toDnsLabel(name) ?? '',
    labels: labelsOfTags(tags),
    ...statuses[status],
    read() {
      if (!description) throw cannotImport(`It cannot be described: ${problem}.`);
      return {
        provider: 'eks',
        credentialProvider: { name: source.provider, server, caData, config },
      };
    },
  };
}

/**
 * Lists an account's EKS clusters again and again. `checkAllowed` throws if the operator no longer
 * lets the org use its provider or its role.
 */
export function eksListing(
  source: SourceState,
  intervalMs: number,
  checkAllowed: () => void,
): Listing {
  const selects = parseSelector(source.labelSelector ?? '');
  /** The last list of each region. One that fails keeps its entries. */
  const byRegion = new Map<string, Entry[]>();
  let last: Omit<Listed, 'entries'> = { state: 'pending', message: '' };

  /** Resolves to why the region could not be listed, if it could not. */
  async function listRegion(region: string, signal: AbortSignal): Promise<string[]> {
    try {
      checkAllowed();
      const entries = (await listEksClusters(region, source.roleArn, signal)).flatMap((listed) => {
        const entry = toEntry(source, region, listed);
        // Without its tags, nothing says that a cluster has left the selector.
        return !listed.description || selects(entry.labels) ? entry : [];
      });
      byRegion.set(region, entries);
      return [];
    } catch (error) {
      return [
        `Cannot list ${region}: ${error instanceof Error ? error.message.replace(/\.$/, '') : ''}.`,
      ];
    }
  }

  async function follow(signal: AbortSignal, onChange: () => void): Promise<void> {
    while (!signal.aborted) {
      const failures = await pMap(new Set(source.regions), (region) => listRegion(region, signal), {
        concurrency: REGIONS_AT_ONCE,
      });
      const message = failures.flat().join(' ');
      last = { state: message ? 'failed' : 'complete', message };
      onChange();
      await sleep(intervalMs, undefined, { signal }).catch(() => undefined);
    }
  }

  return {
    start: (signal, onChange) => void follow(signal, onChange),
    state: () => last.state,
    current: () => ({ ...last, entries: [...byRegion.values()].flat() }),
  };
}
