import { type Labels, RollcallError, type SourceState } from '#contract';
import type { Provider } from '#kube';
import type { KubeObject, ResourceType } from '#syncer';

/** One cluster as a hub or a cloud account lists it. */
export interface Entry {
  /** What people call the entry, such as a Secret's name. It is unique in its source. */
  object: string;
  /** Differs between an entry and one that was made in its place. */
  uid: string;
  /** Changes whenever what `read` returns may have. */
  version: string;
  created: number;
  /** The cluster's name, before the source's prefix. */
  name: string;
  labels: Labels;
  /** Whether some of its labels cannot be read, so that its cluster keeps those that it has. */
  hasHiddenLabels?: boolean;
  /** Why it is not to be imported. A cluster that was imported from it is removed. */
  skip?: string;
  /** Why it is not to be imported yet. Once it has been, this no longer counts. */
  wait?: string;
  /** Until this time, a new cluster that is not well is taken to be still under construction. */
  buildingUntil?: number;
  /**
   * The credential and settings, yet to be checked as any request's are.
   * @throws RollcallError with the reason why the entry cannot be imported
   */
  read(): object;
}

/** What a source knows of its list at one moment. Only a complete list removes clusters. */
export interface Listed {
  entries: Entry[];
  state: 'pending' | 'complete' | 'failed';
  message: string;
}

/** Follows the list of one source. */
export interface Listing {
  /** Starts to list, and calls `onChange` after each change or failure, until the signal aborts. */
  start(signal: AbortSignal, onChange: () => void): void;
  state(): Listed['state'];
  /** Costs time in proportion to the number of entries. */
  current(): Listed;
}

/** What a kind of source is given. */
export interface SourceContext {
  source: SourceState;
  /** Those that the source's org may use, in the order of the operator's file. */
  providers: Provider[];
  /** Where clients reach Rollcall, or '' if this process does not know. */
  publicUrl: string;
}

export interface Watched {
  resource: ResourceType;
  labelSelector?: string;
  /** Whether the source goes on if the hub has no such type. */
  optional?: true;
  /** Whether it also goes on if the hub will not show them. */
  mayBeHidden?: boolean;
}

/** How a source turns a hub's objects into entries. */
export interface HubStrategy {
  watches: Watched[];
  /**
   * Is given one list for each of the watches, or undefined for one that is hidden. It runs at each
   * change, so `read` does the parsing.
   */
  entriesOf(lists: (KubeObject[] | undefined)[]): Entry[];
}

/** The parts of an entry that come from its object's metadata. `inputs` are other objects that it reads. */
export function entryOf({ metadata }: KubeObject, ...inputs: KubeObject[]): Omit<Entry, 'read'> {
  const { name, uid = name, labels = {} } = metadata;
  const versions = [metadata, ...inputs.map((input) => input.metadata)].map(
    ({ uid, resourceVersion }) => `${uid} ${resourceVersion}`,
  );
  const created =
    'creationTimestamp' in metadata ? Date.parse(String(metadata.creationTimestamp)) : 0;
  return { object: name, uid, version: versions.join(), created: created || 0, name, labels };
}

export const cannotImport = (cause: string): RollcallError =>
  new RollcallError('invalid_request', cause);
