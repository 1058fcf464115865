import { z } from 'zod';
import { selectorSchema } from './labels.ts';
import {
  cidrSchema,
  MAX_RANGE_LENGTH,
  nameSchema,
  textSchema,
  timeInputSchema,
  timeSchema,
} from './values.ts';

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

/** A proxy could split a header at a comma, and so make a group that lacks the prefix. */
const kubernetesGroupSchema = textSchema(253).regex(
  /^[^\s,\p{Cc}]([^,\p{Cc}]*[^\s,\p{Cc}])?$/u,
  'must be a name with no comma, control character or outer space',
);

/** Where the rights of a token or a grant apply. */
export const limitsSchema = z.object({
  scope: selectorSchema.describe(
    'The only clusters that it changes, silences and enters; empty for all',
  ),
  namespaces: z
    .array(nameSchema)
    .max(256)
    .describe('The only namespaces that it reaches; empty for all'),
  kubernetesGroups: z
    .array(kubernetesGroupSchema)
    .max(64)
    .describe('Its groups on clusters that impersonate, where each gets the prefix rollcall:'),
});
export type Limits = z.infer<typeof limitsSchema>;

export const noLimits: Limits = { scope: '', namespaces: [], kubernetesGroups: [] };

/** The namespaces that two lists both admit, where an empty list admits all. Undefined for none. */
export function commonNamespaces(one: string[], other: string[]): string[] | undefined {
  if (one.length === 0 || other.length === 0) return one.length === 0 ? other : one;
  const common = one.filter((name) => other.includes(name));
  return common.length > 0 ? common : undefined;
}

export const hasRole = ({ role }: { role: Role }, needs: Role): boolean =>
  roles.indexOf(role) >= roles.indexOf(needs);

export const tokenRequestSchema = z.strictObject({
  name: nameSchema,
  role: roleSchema,
  ...reachSchema.partial().shape,
  ...limitsSchema.partial().shape,
  expires: timeInputSchema
    .optional()
    .describe(
      'By default, that of the API token or the grant that makes it; for any other caller, never',
    ),
});
export type TokenRequest = z.output<typeof tokenRequestSchema>;

export const tokenSchema = z
  .object({
    name: z.string(),
    role: roleSchema,
    ...reachSchema.shape,
    ...limitsSchema.partial().shape,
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
