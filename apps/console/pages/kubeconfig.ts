import { z } from 'zod';

const entrySchema = z.looseObject({ name: z.string() });

const kubeconfigSchema = z.object({
  'current-context': z.string().nullish(),
  contexts: z.array(entrySchema.extend({ context: z.looseObject({}) })).min(1),
  clusters: z.array(entrySchema).nullish(),
  users: z.array(entrySchema).nullish(),
});
export type Kubeconfig = z.infer<typeof kubeconfigSchema>;

/**
 * Parses a kubeconfig. Returns undefined for any other text, which is then sent unchanged for the
 * server to check.
 */
export async function readKubeconfig(text: string): Promise<Kubeconfig | undefined> {
  const { parse } = await import('yaml');
  try {
    return kubeconfigSchema.parse(
      parse(text, {
        schema: 'failsafe',
        customTags: ['null', 'bool'],
        merge: true,
        logLevel: 'error',
      }),
    );
  } catch {
    return undefined;
  }
}

/** The entries of one name. If there is none, the others' names alone, for the refusal to list. */
function entriesNamed(entries: Kubeconfig['users'], wanted: unknown): object[] {
  const found = entries?.filter(({ name }) => name === wanted) ?? [];
  return found.length > 0 ? found : (entries ?? []).map(({ name }) => ({ name }));
}

/** A kubeconfig with only the chosen context, so that other credentials stay in the browser. */
export function onlyContext({ contexts, clusters, users }: Kubeconfig, chosen: string): string {
  const kept = contexts.filter(({ name }) => name === chosen);
  return JSON.stringify({
    contexts: kept,
    clusters: entriesNamed(clusters, kept[0]?.context.cluster),
    users: entriesNamed(users, kept[0]?.context.user),
  });
}

/** Reads a file's text with a FileReader, which unlike `file.text()` honours a byte order mark. */
export function readFile(file: File): Promise<string> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(typeof reader.result === 'string' ? reader.result : '');
    reader.readAsText(file);
  });
}
