import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { isRecord } from '#client';
import { parseKubeconfig } from '#kube';
import { messageOf } from '#terminal';
import { fileLabel, readText, STDIN } from '../read-text.ts';

type Fields = Record<string, unknown>;

type Kind = 'context' | 'cluster' | 'user';

interface Entry {
  fields: Fields;
  source: KubeconfigSource;
  /** Whether its own file has another of the same name. */
  ambiguous: boolean;
}

export interface KubeconfigSource {
  text: string;
  label: string;
  /** Where its relative paths start. */
  folder: string;
}

/** One context, with every file that it names read in. */
export interface LocalContext {
  name: string;
  cluster: Fields;
  user: Fields;
}

const MAX_NAMES_SHOWN = 20;

/** For each field that names a file, the field that takes its contents. */
const inlineFields = {
  'certificate-authority': 'certificate-authority-data',
  'client-certificate': 'client-certificate-data',
  'client-key': 'client-key-data',
  tokenFile: 'token',
  'token-file': 'token',
};

async function inlineFiles({ fields, source: { folder } }: Entry): Promise<Fields> {
  const inlined = { ...fields };
  for (const [fileField, dataField] of Object.entries(inlineFields)) {
    const file = inlined[fileField];
    delete inlined[fileField];
    if (typeof file !== 'string' || file === '') continue;
    // As in kubectl, data wins over a certificate's file, and a token's file over the token.
    if (dataField !== 'token' && inlined[dataField]) continue;
    const text = await readText(resolve(folder, file)).catch((cause: unknown) => {
      throw new Error(`${messageOf(cause)} The kubeconfig names it in "${fileField}".`, { cause });
    });
    inlined[dataField] = dataField === 'token' ? text.trim() : Buffer.from(text).toString('base64');
  }
  const { exec } = inlined;
  if (
    isRecord(exec) &&
    typeof exec.command === 'string' &&
    basename(exec.command) !== exec.command
  ) {
    inlined.exec = { ...exec, command: resolve(folder, exec.command) };
  }
  return inlined;
}

/** Kubeconfigs merged as kubectl merges them: the first to define a name, or a choice, wins. */
export class LocalKubeconfig {
  readonly #entries = {
    context: new Map<string, Entry>(),
    cluster: new Map<string, Entry>(),
    user: new Map<string, Entry>(),
  };
  #current = '';

  constructor(sources: KubeconfigSource[]) {
    for (const source of sources) {
      try {
        this.#merge(source);
      } catch (cause) {
        throw new Error(`${source.label}: ${messageOf(cause)}`, { cause });
      }
    }
    if (this.#entries.context.size === 0) {
      const where = sources.map(({ label }) => label).join(' or ');
      throw new Error(
        `There is no context in ${where}. Add one with "kubectl config set-context".`,
      );
    }
  }

  #merge(source: KubeconfigSource): void {
    const config = parseKubeconfig(source.text);
    const add = (entries: Map<string, Entry>, name: string, fields: Fields): void => {
      const earlier = entries.get(name);
      if (earlier) earlier.ambiguous ||= earlier.source === source;
      else entries.set(name, { fields, source, ambiguous: false });
    };
    for (const { name, context } of config.contexts) add(this.#entries.context, name, context);
    for (const { name, cluster } of config.clusters) add(this.#entries.cluster, name, cluster);
    for (const { name, user } of config.users) add(this.#entries.user, name, user);
    this.#current ||= config['current-context'];
  }

  #namesOf(kind: Kind): string {
    const names = [...this.#entries[kind].keys()];
    const more =
      names.length > MAX_NAMES_SHOWN ? ` and ${names.length - MAX_NAMES_SHOWN} more` : '';
    return (names.slice(0, MAX_NAMES_SHOWN).join(', ') || 'none') + more;
  }

  #find(kind: Kind, name: unknown): Entry {
    const entry = this.#entries[kind].get(String(name));
    if (entry?.ambiguous) {
      const { label } = entry.source;
      throw new Error(`${label} has several ${kind}s named "${String(name)}". Remove all but one.`);
    }
    if (entry) return entry;
    throw new Error(
      `The kubeconfig has no ${kind} named "${String(name)}". Its ${kind}s: ${this.#namesOf(kind)}.`,
    );
  }

  get contextNames(): string[] {
    return [...this.#entries.context.keys()];
  }

  /** The named context, else the current one, else the only one. */
  async select(requested?: string): Promise<LocalContext> {
    const [first, second] = this.#entries.context.keys();
    const name = requested ?? (this.#current || (second === undefined ? first : undefined));
    if (name === undefined) {
      throw new Error(
        `The kubeconfig has several contexts and selects none. Name one of: ${this.#namesOf('context')}.`,
      );
    }
    const { cluster, user } = this.#find('context', name).fields;
    return {
      name,
      cluster: await inlineFiles(this.#find('cluster', cluster)),
      user: user ? await inlineFiles(this.#find('user', user)) : {},
    };
  }
}

/** The files that kubectl reads, if they exist. */
export function kubeconfigPaths(): string[] {
  const listed = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  return listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
}

function defaultFiles(): string[] {
  const listed = kubeconfigPaths();
  const files = listed.filter((file) => existsSync(file));
  if (files.length > 0) return files;
  throw new Error(
    `There is no kubeconfig at ${listed.join(' or ')}. Name one with --kubeconfig or KUBECONFIG.`,
  );
}

/** Reads the given file, else those in KUBECONFIG that exist, else ~/.kube/config. */
export async function loadKubeconfig(file?: string): Promise<LocalKubeconfig> {
  const sources = (file === undefined ? defaultFiles() : [file]).map(async (path) => ({
    text: await readText(path),
    label: fileLabel(path),
    folder: path === STDIN ? '.' : dirname(path),
  }));
  return new LocalKubeconfig(await Promise.all(sources));
}

/**
 * Strips a user's plugins down to their names, which the server quotes when it refuses them. Their
 * arguments and settings may be secret.
 */
function withoutPluginSecrets({ password, ...user }: Fields): Fields {
  const { exec, 'auth-provider': provider } = user;
  return {
    ...user,
    exec: isRecord(exec) && exec.command ? { command: exec.command } : undefined,
    'auth-provider': isRecord(provider) && provider.name ? { name: provider.name } : undefined,
  };
}

/** A kubeconfig that holds this one context and nothing else. */
export function kubeconfigText({ name, cluster, user }: LocalContext): string {
  return JSON.stringify({
    'current-context': name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster: { ...cluster, extensions: undefined } }],
    users: [{ name, user: { ...withoutPluginSecrets(user), extensions: undefined } }],
  });
}
