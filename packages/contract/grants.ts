import { z } from 'zod';
import { limitsSchema, noLimits, reachSchema, roleSchema } from './access.ts';
import { textSchema, timeInputSchema, timeSchema, nameSchema } from './values.ts';

const membersSchema = z.array(textSchema(255).trim().min(1)).max(256);

const termsShape = {
  users: membersSchema.describe('People, by their username claim: the actor without oidc:'),
  groups: membersSchema.describe('Values of the claim that ROLLCALL_OIDC_CLAIM names'),
  role: roleSchema,
  gateway: reachSchema.shape.gateway,
  ...limitsSchema.shape,
  expires: timeSchema.nullable(),
  reason: textSchema(1024),
};

/** What a grant gives, to whom, until when, and why. */
export type GrantTerms = z.infer<z.ZodObject<typeof termsShape>>;

export const defaultGrantTerms: GrantTerms = {
  users: [],
  groups: [],
  role: 'viewer',
  gateway: 'none',
  ...noLimits,
  expires: null,
  reason: '',
};

export const grantRequestSchema = z
  .strictObject({ ...termsShape, expires: timeInputSchema.nullable() })
  .partial()
  .extend({ name: nameSchema });
export type GrantRequest = z.output<typeof grantRequestSchema>;

export const grantPatchSchema = z
  .strictObject({
    users: termsShape.users.nullable(),
    groups: termsShape.groups.nullable(),
    role: termsShape.role.nullable(),
    gateway: termsShape.gateway.nullable(),
    scope: termsShape.scope.nullable(),
    namespaces: termsShape.namespaces.nullable(),
    kubernetesGroups: termsShape.kubernetesGroups.nullable(),
    expires: timeInputSchema.nullable(),
    reason: termsShape.reason.nullable(),
  })
  .partial()
  .describe('A JSON merge patch (RFC 7386): null resets a field');
export type GrantPatch = z.output<typeof grantPatchSchema>;

export const grantStateSchema = z.object({ name: z.string(), ...termsShape });
export type GrantState = z.infer<typeof grantStateSchema>;

export const grantSchema = grantStateSchema.extend({ created: timeSchema }).meta({ id: 'Grant' });
export type Grant = z.infer<typeof grantSchema>;

export const actorNameSchema = z
  .string()
  .optional()
  .describe("A person's readable name, as their issuer gave it. It identifies nobody.");

export const whoamiSchema = z.object({
  org: z.string(),
  actor: z.string(),
  actorName: actorNameSchema,
  role: roleSchema,
  ...reachSchema.shape,
  ...limitsSchema.partial().shape,
  expires: timeSchema.optional().describe('When the API token expires, if it does'),
  groups: z.array(z.string()).optional().describe("A person's groups"),
  grants: z.array(grantSchema).optional().describe("The grants that add to a person's rights now"),
});
export type Whoami = z.infer<typeof whoamiSchema>;

const accessEntrySchema = z.object({
  kind: z.enum(['root', 'token', 'mapping', 'grant']),
  name: z.string().describe("The name of the token or the grant, or the mapping's value"),
  users: termsShape.users,
  groups: termsShape.groups.describe("Values of the mapping's claim. For a mapping, * is anyone."),
  role: roleSchema.describe('On this cluster'),
  gateway: termsShape.gateway.describe('On this cluster'),
  scope: z.string().describe("The scope and the selector that the cluster's labels meet"),
  namespaces: z.array(z.string()).describe("Within the cluster's own bound; empty for all"),
  kubernetesGroups: z.array(z.string()).describe('Empty unless the cluster impersonates'),
  expires: timeSchema.nullable(),
  reason: z.string(),
  givenBy: z
    .object({ actor: z.string(), actorName: actorNameSchema, position: z.int() })
    .nullable()
    .describe("The event that last set these rights. Null for the operator's settings."),
});
export type AccessEntry = z.infer<typeof accessEntrySchema>;

export const clusterAccessSchema = z.object({
  cluster: z.string(),
  time: timeSchema.describe('The moment that the answer is for'),
  impersonate: z.boolean(),
  mappingKnown: z
    .boolean()
    .describe(
      'False before the first recorded ROLLCALL_OIDC_MAPPING, whose entries are then missing',
    ),
  access: z.array(accessEntrySchema).describe('All that may change the cluster or enter it'),
});
export type ClusterAccess = z.infer<typeof clusterAccessSchema>;
