import { z } from 'zod';
import { agentStatusSchema, agentTokenSchema } from './agents.ts';
import {
  checkTypeSchema,
  conditionChoiceSchema,
  conditionSchema,
  conditionStatusSchema,
} from './conditions.ts';
import {
  annotationsSchema,
  annotationValueSchema,
  labelKeySchema,
  labelsPatchSchema,
  labelsSchema,
  selectorSchema,
} from './labels.ts';
import { badPathSchema } from './probers.ts';
import {
  cidrOrAddressSchema,
  durationSchema,
  MAX_RANGE_LENGTH,
  nameSchema,
  positionSchema,
  queryIntegerSchema,
  textSchema,
  timeInputSchema,
  timeSchema,
} from './values.ts';
import { versionRangeSchema } from './versions.ts';

export const MAX_BODY_BYTES = 1024 * 1024;

const probeShape = {
  interval: durationSchema('100ms', '1h'),
  timeout: durationSchema('100ms', '1m'),
  failureThreshold: z.int().min(1).max(100),
};

const referenceShape = {
  kind: textSchema(253).min(1),
  name: textSchema(253).min(1),
  namespace: nameSchema.optional(),
};
const referenceSchema = z.strictObject(referenceShape);

export const planningSchema = z
  .strictObject({
    defaultNodeSelector: labelsSchema,
    overrideNodeSelector: z
      .array(z.strictObject({ deployable: textSchema(253).min(1), nodeSelector: labelsSchema }))
      .max(256)
      .describe('The last one for a deployable replaces the default'),
  })
  .partial();
export type Planning = z.infer<typeof planningSchema>;

const MAX_OVERRIDE_BYTES = 64 * 1024;

/**
 * Node selector overrides in a request. Only requests have the size limit, so a cluster that was
 * stored with more can still be read and patched.
 */
const overridesInputSchema = planningSchema.shape.overrideNodeSelector
  .unwrap()
  .refine(
    (overrides) => new TextEncoder().encode(JSON.stringify(overrides)).length <= MAX_OVERRIDE_BYTES,
    'may hold 64 KiB as JSON. Use fewer entries or labels',
  );

export const planningInputSchema = planningSchema.extend({
  overrideNodeSelector: overridesInputSchema.optional(),
});

const settingsShape = {
  provider: textSchema(253).min(1),
  default: z.boolean().describe('At most one cluster per org; setting it takes it from another'),
  namespaces: z.array(nameSchema).max(256).describe('Empty means the whole cluster'),
  labels: labelsSchema,
  annotations: annotationsSchema,
  probe: z.strictObject(probeShape).partial(),
  serverEndpoints: z
    .array(
      z.strictObject({ clientCIDR: cidrOrAddressSchema, serverAddress: textSchema(2048).min(1) }),
    )
    .max(64),
  authInfo: z.strictObject({ user: referenceSchema, controller: referenceSchema }).partial(),
  credentialExpires: timeInputSchema
    .nullable()
    .describe('When an opaque token expires. A rotation that omits it clears it.'),
  renew: z.boolean().describe('Renew a service account token at half its life'),
  ephemeral: z.boolean().describe('An ephemeral cluster never alerts'),
  ttl: durationSchema('1s', '3650d')
    .nullable()
    .describe('The cluster is deregistered this long after the value was last changed'),
  planning: planningSchema,
  skipChecks: z
    .array(checkTypeSchema)
    .max(64)
    .describe('The types of the checks that it does not run'),
  impersonate: z.boolean().describe('The gateway acts as the caller. Changing it needs an admin.'),
};

/**
 * Server endpoints in a request. A clientCIDR's length is limited, in requests only, because its
 * prefix length may start with any number of zeros.
 */
const endpointsInputSchema = settingsShape.serverEndpoints.refine(
  (endpoints) => endpoints.every(({ clientCIDR }) => clientCIDR.length <= MAX_RANGE_LENGTH),
  `a clientCIDR may have ${MAX_RANGE_LENGTH} characters`,
);

/** The fields of a cluster that its owners set. */
export const clusterSettingsSchema = z.strictObject(settingsShape);
export type ClusterSettings = z.output<typeof clusterSettingsSchema>;

export const defaultClusterSettings: ClusterSettings = {
  provider: 'byo',
  default: false,
  namespaces: [],
  labels: {},
  annotations: {},
  probe: {},
  serverEndpoints: [],
  authInfo: {},
  credentialExpires: null,
  renew: false,
  ephemeral: false,
  ttl: null,
  planning: {},
  skipChecks: [],
  impersonate: false,
};

/** The settings as responses and events show them. Events of release 0.1.0 lack the optional ones. */
export const shownSettingsSchema = z.object({
  ...settingsShape,
  credentialExpires: timeSchema.nullable(),
  skipChecks: settingsShape.skipChecks.optional(),
  impersonate: settingsShape.impersonate.optional(),
});

const referencePatchSchema = z
  .strictObject({ ...referenceShape, namespace: nameSchema.nullable() })
  .partial();

export const clusterPatchSchema = z
  .strictObject({
    provider: settingsShape.provider.nullable(),
    default: settingsShape.default.nullable(),
    namespaces: settingsShape.namespaces.nullable(),
    labels: labelsPatchSchema,
    annotations: z.record(labelKeySchema, annotationValueSchema.nullable()).nullable(),
    probe: z
      .strictObject({
        interval: probeShape.interval.nullish(),
        timeout: probeShape.timeout.nullish(),
        failureThreshold: probeShape.failureThreshold.nullish(),
      })
      .nullable(),
    serverEndpoints: endpointsInputSchema.nullable(),
    authInfo: z
      .strictObject({
        user: referencePatchSchema.nullish(),
        controller: referencePatchSchema.nullish(),
      })
      .nullable(),
    credentialExpires: settingsShape.credentialExpires,
    renew: settingsShape.renew.nullable(),
    ephemeral: settingsShape.ephemeral.nullable(),
    ttl: settingsShape.ttl,
    skipChecks: settingsShape.skipChecks.nullable(),
    impersonate: settingsShape.impersonate.nullable(),
    planning: z
      .strictObject({
        defaultNodeSelector: labelsPatchSchema.optional(),
        overrideNodeSelector: overridesInputSchema.nullish(),
      })
      .nullable(),
  })
  .partial()
  .describe('A JSON merge patch (RFC 7386): null removes a key or resets a field');
export type ClusterPatch = z.output<typeof clusterPatchSchema>;

const credentialTextSchema = textSchema(MAX_BODY_BYTES);
const overrides = ['context', 'server', 'tlsServerName', 'proxyUrl'] as const;

export const credentialSources = [
  'kubeconfig',
  'static',
  'credentialProvider',
  'inCluster',
  'agent',
] as const;

export const providerRequestSchema = z
  .strictObject({
    name: textSchema(253),
    server: textSchema(2048),
    caData: credentialTextSchema.optional(),
    tlsServerName: textSchema(253).optional(),
    proxyUrl: textSchema(2048).optional(),
    config: z
      .record(z.string(), z.unknown())
      .optional()
      .describe(
        "The plugin's spec.cluster.config. For an aws provider: clusterName, region and roleArn.",
      ),
    args: z.array(textSchema(4096)).max(64).optional(),
    env: z.record(z.string().regex(/^[A-Za-z_]\w{0,127}$/), textSchema(4096)).optional(),
  })
  .describe("A plugin from the operator's provider file, which gives the credential at each use");
export type ProviderRequest = z.infer<typeof providerRequestSchema>;

export const credentialProviderSchema = z.object({
  name: z.string(),
  kind: z.enum(['exec', 'aws']),
  servers: z.array(z.string()).describe('Where its credentials may be sent'),
});
export type CredentialProvider = z.infer<typeof credentialProviderSchema>;

export const registrationSchema = clusterSettingsSchema
  .partial()
  .extend({
    name: nameSchema,
    planning: planningInputSchema.optional(),
    serverEndpoints: endpointsInputSchema.optional(),
    kubeconfig: credentialTextSchema.optional().describe('The text of a kubeconfig'),
    context: textSchema(2048).optional(),
    server: textSchema(2048).optional(),
    tlsServerName: textSchema(253).optional(),
    proxyUrl: textSchema(2048).optional(),
    static: z
      .strictObject({
        server: textSchema(2048),
        caData: credentialTextSchema.optional(),
        token: credentialTextSchema.optional(),
        certData: credentialTextSchema.optional(),
        keyData: credentialTextSchema.optional(),
      })
      .optional()
      .describe('Certificates and key in base64, as in a kubeconfig'),
    credentialProvider: providerRequestSchema.optional(),
    inCluster: z
      .literal(true)
      .optional()
      .describe('The cluster that Rollcall runs in; operator only'),
    agent: z
      .literal(true)
      .optional()
      .describe('The cluster is reached through an agent, which dials out from it'),
    force: z.boolean().optional().describe('Override duplicate_cluster and different_cluster'),
  })
  .superRefine((body, context) => {
    if (credentialSources.filter((key) => body[key] !== undefined).length !== 1) {
      context.addIssue(`send exactly one of ${credentialSources.join(', ')}`);
    }
    for (const key of overrides.filter((key) => !body.kubeconfig && body[key] !== undefined)) {
      context.addIssue({ code: 'custom', path: [key], message: 'goes only with kubeconfig' });
    }
  });
export type Registration = z.output<typeof registrationSchema>;

const countSchema = z.int().nullable().describe('Null where the credential may not list nodes');

export const inventorySchema = z.object({
  identity: z.string().nullable().describe('The UID of kube-system, if the credential may read it'),
  kubernetesVersion: z.string(),
  nodes: countSchema,
  nvidiaGpu: countSchema,
  amdGpu: countSchema,
  ingressClasses: z.array(z.string()).nullable(),
});
export type ClusterInventory = z.infer<typeof inventorySchema>;

/** The details of a connection and its credential that are not secret. */
export const connectionFactsSchema = z.object({
  endpoint: z.string(),
  caData: z.string().optional(),
  credential: z.object({
    kind: z
      .string()
      .describe('token, certificate, token+certificate, provider, inCluster or agent'),
    generation: z.int(),
    rotated: timeSchema,
    expires: timeSchema.nullable(),
  }),
});
export type ConnectionFacts = z.infer<typeof connectionFactsSchema>;

const expirySchema = z.object({
  what: z.string().describe('Such as `credential`, `stated expiry` or `server certificate`'),
  expires: timeSchema,
});
export type Expiry = z.infer<typeof expirySchema>;

export const clusterSchema = z
  .object({
    name: z.string(),
    org: z.string(),
    uid: z.string(),
    revision: z.int().describe('The position of the last change to settings or credential'),
    registered: timeSchema,
    source: z.string().nullable().describe('The import source that registered it'),
    deregisterAt: timeSchema.nullable().describe('When its ttl passes'),
    ...connectionFactsSchema.shape,
    ...shownSettingsSchema.shape,
    ...inventorySchema.shape,
    conditions: z.array(conditionSchema),
    agent: agentStatusSchema.optional(),
    badPath: badPathSchema
      .optional()
      .describe('In the reply for one cluster, while a prober fails to reach it and another does'),
    expiring: z
      .array(expirySchema)
      .optional()
      .describe('In a list with `expiresBefore`: what expires by then, the earliest first'),
  })
  .meta({ id: 'Cluster' });
export type Cluster = z.infer<typeof clusterSchema>;

export const registeredClusterSchema = clusterSchema.extend({
  agentToken: agentTokenSchema.optional(),
});
export type RegisteredCluster = z.infer<typeof registeredClusterSchema>;

const asOfSchema = z
  .union(
    [
      z
        .string()
        .regex(/^\d{1,15}$/)
        .transform(Number),
      z.int().min(0),
      timeInputSchema,
    ],
    'must be a position, a time with its zone, or a date',
  )
  .describe('A time or a position: answer as things then stood');

/** A position, or a time in RFC 3339. */
export type AsOf = z.output<typeof asOfSchema>;

export const clusterQuerySchema = z.strictObject({ asOf: asOfSchema.optional() });

export const clusterListQuerySchema = clusterQuerySchema.extend({
  selector: selectorSchema.optional(),
  provider: settingsShape.provider.optional(),
  version: versionRangeSchema.optional(),
  expiresBefore: timeInputSchema
    .optional()
    .describe('Clusters whose credential or certificates expire before this time, or have expired'),
  ready: z
    .enum([...conditionStatusSchema.options, 'true', 'false', 'unknown'])
    .optional()
    .describe('The status of the Ready condition'),
  failing: conditionChoiceSchema
    .optional()
    .describe('A type of condition that is False, or * for any'),
  limit: queryIntegerSchema(1, 100_000).optional(),
  cursor: nameSchema.optional().describe('`next` from the page before'),
});
export type ClusterListQuery = z.output<typeof clusterListQuerySchema>;

export const clusterListSchema = z.object({
  clusters: z.array(clusterSchema).describe('By name, without caData'),
  position: positionSchema.describe('Watch after this to miss and repeat nothing'),
  next: z
    .string()
    .optional()
    .describe('Present if more clusters match, even when the page is short'),
  unrecorded: z
    .int()
    .optional()
    .describe('Conditions in the org that read Unknown with no event, for lack of database writes'),
});
export type ClusterList = z.infer<typeof clusterListSchema>;
