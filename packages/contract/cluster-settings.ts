import { z } from 'zod';
import { checkTypeSchema } from './conditions.ts';
import {
  annotationsSchema,
  annotationValueSchema,
  labelKeySchema,
  labelsPatchSchema,
  labelsSchema,
} from './labels.ts';
import {
  cidrOrAddressSchema,
  durationSchema,
  MAX_RANGE_LENGTH,
  nameSchema,
  textSchema,
  timeInputSchema,
  timeSchema,
} from './values.ts';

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
export const endpointsInputSchema = settingsShape.serverEndpoints.refine(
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
