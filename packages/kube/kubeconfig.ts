import { z } from 'zod';
import { KubeconfigRefused } from './kubeconfig-refused.ts';
import { readYaml } from './read-yaml.ts';

/** A laptop's file may hold many contexts, of which one is sent. */
const MAX_LOCAL_BYTES = 32 * 2 ** 20;

// What is malformed in an entry counts as absent: only the selected context is ever judged.
const name = z.union([z.string(), z.boolean().transform(String)]).catch('');
const fields = z.record(z.string(), z.unknown()).catch(() => ({}));
const listOf = <T>(entry: z.ZodType<T>) =>
  z
    .array(z.unknown())
    .nullish()
    .transform((items) => (items ?? []).filter(isMapping).map((item): T => entry.parse(item)));

const isMapping = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

const kubeconfigSchema = z.object({
  'current-context': name,
  clusters: listOf(z.object({ name, cluster: fields })),
  users: listOf(z.object({ name, user: fields })),
  contexts: listOf(
    z.object({
      name,
      context: z
        .looseObject({ cluster: name, user: name })
        .catch(() => ({ cluster: '', user: '' })),
    }),
  ),
});

/** A kubeconfig in its own shape, with every list present and `''` for a missing name. */
export type Kubeconfig = z.infer<typeof kubeconfigSchema>;

/** Reads the structure only: it opens no file, runs no plugin and judges no credential. */
export function parseKubeconfig(text: string, maxBytes: number = MAX_LOCAL_BYTES): Kubeconfig {
  const document = readYaml(text.replace(/^\uFEFF/, ''), maxBytes) ?? {};
  if (typeof document === 'string') {
    throw new KubeconfigRefused(
      /clusters"?\s*:/.test(Buffer.from(document, 'base64').toString())
        ? 'The whole kubeconfig is base64. Decode it first, for example with "base64 -d".'
        : "This is plain text, not a kubeconfig. Send the file's contents, not its path.",
    );
  }
  const { data, error } = kubeconfigSchema.safeParse(document);
  if (data) return data;
  const field = error.issues[0]?.path[0];
  throw new KubeconfigRefused(
    field
      ? `The kubeconfig's "${String(field)}" is not a list. Start each entry with "- name:".`
      : 'This is not a kubeconfig: it must be a mapping with clusters, users and contexts.',
  );
}
