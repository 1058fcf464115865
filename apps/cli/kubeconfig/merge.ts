// Puts the fleet's contexts into a person's own kubeconfig, and leaves all else in it as it is.
import {
  type Document,
  isMap,
  isSeq,
  parseAllDocuments,
  parseDocument,
  type YAMLMap,
  YAMLSeq,
} from 'yaml';
import { isRecord } from '#client';
import { HUB_CONTEXT } from '#contract';
import { type FleetConfig, toYaml } from './fleet-config.ts';

const SECTIONS = ['clusters', 'contexts', 'users'] as const;

export interface MergeOptions {
  /** Names this server and org, in the entries that Rollcall owns. */
  owner: string;
  /** The contexts of the other files that kubectl reads. */
  taken: Set<string>;
  /** Whether the fleet is complete, so that a cluster that it lacks is gone. */
  prune: boolean;
  /** Whether the person may still use a namespace on some cluster. */
  reaches: (namespace: string) => boolean;
}

export interface Merged {
  text: string;
  /** The name of each cluster's context. It differs where the plain name belongs to another. */
  contexts: Map<string, string>;
  removed: string[];
  /** Whether the current context was among the removed. */
  lostCurrent: boolean;
}

/** Every scalar stays the text that it was, so `0123` and `no` are written back unchanged. */
const AS_WRITTEN = {
  schema: 'failsafe',
  customTags: ['null', 'bool'],
  uniqueKeys: false,
  logLevel: 'error',
} satisfies Parameters<typeof parseDocument>[1];

const nodeOf = (value: unknown): unknown => parseDocument(toYaml(value), AS_WRITTEN).contents;

function isJson(text: string): boolean {
  try {
    return isRecord(JSON.parse(text));
  } catch {
    return false;
  }
}

function open(text: string): Document {
  const [document = parseDocument('apiVersion: v1\nkind: Config'), another] = parseAllDocuments(
    text,
    isJson(text) ? {} : AS_WRITTEN,
  ).filter((each) => each.errors.length > 0 || each.toJS() !== null);
  const refuse = (cause: string): Error =>
    new Error(`${cause}. Repair it, or name another file in KUBECONFIG`);
  // The parser's own message may quote the file, and with it a secret.
  const [error] = document.errors;
  if (error) throw refuse(`line ${error.linePos?.[0].line} is not YAML`);
  if (another) throw refuse('there is a second YAML document');
  const isList = (key: string): boolean => isSeq(document.get(key) ?? new YAMLSeq());
  if (!isMap(document.contents) || !SECTIONS.every(isList))
    throw refuse('the clusters, contexts and users are not lists');
  return document;
}

/** Writes a document in the style of the text that it came from. */
function inStyleOf(text: string, document: Document): string {
  const written = isJson(text)
    ? `${JSON.stringify(document, null, 2)}\n`
    : document.toString({ lineWidth: 0, indentSeq: !/^- /m.test(text) });
  return text.includes('\r\n') ? written.replace(/\r?\n/g, '\r\n') : written;
}

function entriesOf(document: Document, section: string): YAMLMap[] {
  const list = document.get(section);
  return isSeq(list) ? list.items.filter(isMap) : [];
}

const nameOf = (entry: YAMLMap): string => String(entry.get('name'));

export const contextsIn = (text: string): string[] => entriesOf(open(text), 'contexts').map(nameOf);

/** Adds entries to a section, and drops those with one of their names or with a name in `gone`. */
function replaceEntries(
  document: Document,
  section: string,
  entries: { name: string }[],
  gone: string[],
): void {
  const found = document.get(section);
  const list = isSeq(found) && found.items.length > 0 ? found : new YAMLSeq();
  const replaced = new Set([...gone, ...entries.map(({ name }) => name)]);
  const added = nodeOf(entries);
  list.items = [
    ...list.items.filter((item) => !(isMap(item) && replaced.has(nameOf(item)))),
    ...(isSeq(added) ? added.items : []),
  ];
  document.set(section, list);
}

export function mergeKubeconfig(
  text: string,
  fleet: FleetConfig,
  { owner, taken, prune, reaches }: MergeOptions,
): Merged {
  const document = open(text);
  const owned = (name: string): string => `${owner}/${name}`;
  const clusterOf = (entry: YAMLMap): string => String(entry.getIn(['context', 'cluster']));
  const existing = entriesOf(document, 'contexts');
  // A context that a person made or renamed is theirs, even if it points at one of these clusters.
  const isOurs = (entry: YAMLMap): boolean =>
    entry.getIn(['context', 'user']) === owner &&
    clusterOf(entry).startsWith(owned('')) &&
    [nameOf(entry), owned(nameOf(entry))].includes(clusterOf(entry));
  const ours = new Map(existing.filter(isOurs).map((entry) => [clusterOf(entry), entry]));
  const theirs = existing.filter((entry) => !isOurs(entry));
  const theirNames = new Set([...taken, ...theirs.map(nameOf)]);

  // One that is there already stays as it is, with any usable namespace that the person has chosen.
  const contexts = new Map<string, string>();
  const added = fleet.contexts.flatMap(({ name: cluster, context }) => {
    const present = ours.get(owned(cluster));
    const name = present ? nameOf(present) : theirNames.has(cluster) ? owned(cluster) : cluster;
    contexts.set(cluster, name);
    const chosen = present?.getIn(['context', 'namespace']);
    if (
      cluster !== HUB_CONTEXT &&
      context.namespace &&
      !(typeof chosen === 'string' && reaches(chosen))
    )
      present?.setIn(['context', 'namespace'], nodeOf(context.namespace));
    if (present || theirNames.has(name)) return [];
    return { name, context: { ...context, cluster: owned(cluster), user: owner } };
  });

  const clusters = fleet.clusters.map((entry) => ({ ...entry, name: owned(entry.name) }));
  const inUse = new Set([...clusters.map(({ name }) => name), ...theirs.map(clusterOf)]);
  const listed = new Set(contexts.values());
  const removed = prune ? [...ours.values()].map(nameOf).filter((name) => !listed.has(name)) : [];
  const unused = entriesOf(document, 'clusters')
    .map(nameOf)
    .filter((name) => prune && name.startsWith(owned('')) && !inUse.has(name));

  replaceEntries(document, 'clusters', clusters, unused);
  replaceEntries(document, 'contexts', added, removed);
  replaceEntries(document, 'users', [{ ...fleet.users[0], name: owner }], []);
  const current = document.get('current-context');
  const lostCurrent = typeof current === 'string' && removed.includes(current);
  // With none here, kubectl would carry on with that of a later file. On the hub it can do no harm.
  if (lostCurrent) document.set('current-context', nodeOf(contexts.get(HUB_CONTEXT)));
  else if (!current && taken.size === 0 && existing.length === 0)
    document.set('current-context', nodeOf(contexts.get(fleet['current-context'])));
  return { text: inStyleOf(text, document), contexts, removed, lostCurrent };
}
