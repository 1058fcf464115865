import { z } from 'zod';
import { selectorSchema } from './labels.ts';
import { cidrSchema, MAX_RANGE_LENGTH, nameSchema, timeInputSchema, timeSchema } from './values.ts';

/** The roles, from weakest to strongest. */
export const roles = ['viewer', 'editor', 'admin'] as const;
export const roleSchema = z.enum(roles);
export type Role = z.infer<typeof roleSchema>;

/** The levels of access through the gateway, from weakest to strongest. */
export const gatewayLevels = ['none', 'read', 'write'] as const;
export type GatewayLevel = (typeof gatewayLevels)[number];

/** What a token may do in clusters, through the gateway. */
export const reachSchema = z.object({
  gateway: z.enum(gatewayLevels),
  selector: selectorSchema.describe('The clusters that it reaches there; empty for all'),
});
export type Reach = z.infer<typeof reachSchema>;

export const tokenRequestSchema = z.strictObject({
  name: nameSchema,
  role: roleSchema,
  ...reachSchema.partial().shape,
  expires: timeInputSchema
    .optional()
    .describe('By default, that of the API token that makes it; for any other caller, never'),
});
export type TokenRequest = z.output<typeof tokenRequestSchema>;

export const tokenSchema = z
  .object({
    name: z.string(),
    role: roleSchema,
    ...reachSchema.shape,
    created: timeSchema,
    expires: timeSchema.nullable(),
  })
  .meta({ id: 'Token' });
export type Token = z.infer<typeof tokenSchema>;

const secretSchema = z.string().describe('Shown this once');
export const newTokenSchema = tokenSchema.extend({ token: secretSchema });
export type NewToken = z.infer<typeof newTokenSchema>;

const rangeSchema = cidrSchema
  .refine((text) => text.length <= MAX_RANGE_LENGTH, `may have ${MAX_RANGE_LENGTH} characters`)
  .describe(`A CIDR range of up to ${MAX_RANGE_LENGTH} characters`);

const allowedCidrsSchema = z
  .array(rangeSchema)
  .max(256)
  .describe('Non-public ranges that the org may dial, within ROLLCALL_ALLOWED_CIDRS');

export const orgRequestSchema = z.strictObject({
  name: nameSchema,
  allowedCidrs: allowedCidrsSchema.default([]),
});
export type OrgRequest = z.output<typeof orgRequestSchema>;

export const orgPatchSchema = z.strictObject({ allowedCidrs: allowedCidrsSchema.nullish() });

export const orgSchema = z
  .object({ name: z.string(), allowedCidrs: z.array(z.string()), created: timeSchema })
  .meta({ id: 'Org' });
export type Org = z.infer<typeof orgSchema>;

export const newOrgSchema = orgSchema.extend({ token: secretSchema });

export const whoamiSchema = z.object({
  org: z.string(),
  actor: z.string(),
  role: roleSchema,
  ...reachSchema.shape,
});
export type Whoami = z.infer<typeof whoamiSchema>;
