import { z } from 'zod';
import {
  clusterSettingsSchema,
  credentialSources,
  nameSchema,
  planningInputSchema,
  providerRequestSchema,
  type ClusterSettings,
  type Registration,
} from '#contract';
import { messageOf } from '#terminal';
import { kubeconfigText, loadKubeconfig, LocalKubeconfig } from '../onboarding/local-kubeconfig.ts';
import { entriesOf, flagSchema } from './entry-values.ts';
import type { FleetDocument, Path } from './fleet-document.ts';
import {
  dereference,
  pathOf,
  referenceSchema,
  textOrReferenceSchema,
  type Reference,
} from './references.ts';

const { probe } = clusterSettingsSchema.shape;
const countSchema = z.coerce.number('must be a whole number');

const settingsSchema = clusterSettingsSchema
  .extend({
    default: flagSchema,
    renew: flagSchema,
    ephemeral: flagSchema,
    impersonate: flagSchema,
    planning: planningInputSchema,
    probe: probe.extend({
      failureThreshold: countSchema.pipe(probe.shape.failureThreshold.unwrap()).optional(),
    }),
  })
  .partial();

const overridesShape = {
  context: z.string().optional(),
  server: z.string().optional(),
  tlsServerName: z.string().optional(),
  proxyUrl: textOrReferenceSchema.optional(),
};

const entrySchema = settingsSchema
  .extend({
    name: nameSchema,
    kubeconfig: referenceSchema.optional(),
    ...overridesShape,
    static: z
      .strictObject({
        server: z.string(),
        caData: textOrReferenceSchema.optional(),
        certData: textOrReferenceSchema.optional(),
        keyData: referenceSchema.optional(),
        token: referenceSchema.optional(),
      })
      .optional(),
    credentialProvider: providerRequestSchema
      .extend({ caData: textOrReferenceSchema.optional() })
      .optional(),
    inCluster: flagSchema.optional(),
    agent: flagSchema.optional(),
    force: flagSchema.optional(),
  })
  .superRefine((entry, context) => {
    const refuse = (key: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [key], message });
    const [source, another] = credentialSources.filter((key) => entry[key]);
    if (another) refuse(another, `give either this or ${source}`);
    for (const key of Object.keys(overridesShape)) {
      if (key in entry && !entry.kubeconfig) refuse(key, 'goes only with kubeconfig');
    }
    if (entry.force && !source) refuse('force', 'goes only with a credential');
  });
type Entry = z.output<typeof entrySchema>;

export const clusterEntriesSchema = entriesOf(entrySchema);

/** A cluster as the file wants it. With no credential, only its settings are managed. */
export interface WantedCluster {
  name: string;
  path: Path;
  settings: Partial<ClusterSettings>;
  credential?: Omit<Registration, 'name' | keyof ClusterSettings>;
}

const asBase64 = (text?: string): string | undefined =>
  text?.includes('-----BEGIN') ? Buffer.from(text).toString('base64') : text;

function checkOneDefault(document: FleetDocument, entries: Entry[]): void {
  const firstDefault = entries.find((entry) => entry.default);
  entries.forEach((entry, index) => {
    if (entry.default && entry !== firstDefault) {
      document.report(
        ['clusters', index, 'default'],
        `${firstDefault?.name} is the default already`,
      );
    }
  });
}

/**
 * Reads every file and variable that the entries refer to, and reports problems to the document.
 */
export async function resolveClusters(
  document: FleetDocument,
  entries: Entry[],
): Promise<WantedCluster[]> {
  checkOneDefault(document, entries);
  const { folder } = document;
  const kubeconfigs = new Map<string, Promise<LocalKubeconfig>>();

  async function load(source: Reference): Promise<LocalKubeconfig> {
    if ('file' in source) return loadKubeconfig(pathOf(source.file, folder));
    const text = await dereference(source, folder);
    return new LocalKubeconfig([{ text, label: `The variable ${source.env}`, folder }]);
  }

  async function contextText(source: Reference, context?: string): Promise<string> {
    const key = JSON.stringify(source);
    const kubeconfig = kubeconfigs.get(key) ?? load(source);
    kubeconfigs.set(key, kubeconfig);
    return kubeconfigText(await (await kubeconfig).select(context));
  }

  async function credentialOf(entry: Entry, path: Path): Promise<WantedCluster['credential']> {
    const reporting = (keys: Path, reading: Promise<string>): Promise<string | void> =>
      reading.catch((error: unknown) => document.report([...path, ...keys], messageOf(error)));
    const read = async (value: Reference | string | undefined, ...keys: Path) =>
      value && ((await reporting(keys, dereference(value, folder))) ?? undefined);

    const { server, tlsServerName, force } = entry;
    if (entry.kubeconfig) {
      const text = await reporting(['kubeconfig'], contextText(entry.kubeconfig, entry.context));
      const proxyUrl = await read(entry.proxyUrl, 'proxyUrl');
      return { kubeconfig: text ?? undefined, server, tlsServerName, proxyUrl, force };
    }
    if (entry.agent) return { agent: true, force };
    if (entry.inCluster) return { inCluster: true, force };
    if (entry.credentialProvider) {
      const caData = asBase64(
        await read(entry.credentialProvider.caData, 'credentialProvider', 'caData'),
      );
      return { credentialProvider: { ...entry.credentialProvider, caData }, force };
    }
    return (
      entry.static && {
        force,
        static: {
          server: entry.static.server,
          caData: asBase64(await read(entry.static.caData, 'static', 'caData')),
          certData: asBase64(await read(entry.static.certData, 'static', 'certData')),
          keyData: asBase64(await read(entry.static.keyData, 'static', 'keyData')),
          token: await read(entry.static.token, 'static', 'token'),
        },
      }
    );
  }

  const wanted: WantedCluster[] = [];
  const onlySettings = clusterSettingsSchema.partial().strip();
  for (const { name, path, entry } of document.locate('clusters', entries)) {
    const credential = await credentialOf(entry, path);
    wanted.push({ name, path, settings: onlySettings.parse(entry), credential });
  }
  return wanted;
}
