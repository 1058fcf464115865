import { z } from 'zod';

export const errorCodes = [
  'invalid_request',
  'unauthenticated',
  'forbidden',
  'not_found',
  'duplicate_cluster',
  'different_cluster',
  'conflict',
  'position_gone',
  'stale_revision',
  'too_large',
  'kubeconfig_refused',
  'address_not_allowed',
  'cluster_unreachable',
  'credential_rejected',
  'rate_limited',
  'unavailable',
  'internal',
] as const;

export type ErrorCode = (typeof errorCodes)[number];

/** A refusal with a stable code. Its message names the cause and the remedy, and is safe to show. */
export class RollcallError extends Error {
  override name = 'RollcallError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export const problemSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.enum(errorCodes),
    detail: z.string(),
  })
  .meta({ id: 'Problem', description: 'An RFC 9457 problem. `code` is stable.' });

export type Problem = z.infer<typeof problemSchema>;

const MAX_ISSUES = 5;
const MAX_ISSUE_LENGTH = 400;

/** One issue as `path: what is wrong`. It may name a field, and never quotes a field's value. */
export function describeIssue(issue: z.core.$ZodIssue): string {
  const inner = issue.code === 'invalid_key' ? issue.issues[0] : undefined;
  const { message } = inner ?? issue;
  const text = issue.path.length > 0 ? `${z.core.toDotPath(issue.path)}: ${message}` : message;
  return text.slice(0, MAX_ISSUE_LENGTH);
}

/** Parses outside data, or throws `invalid_request` naming the fields at fault. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  subject: string,
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const issues = result.error.issues.slice(0, MAX_ISSUES).map(describeIssue);
  throw new RollcallError('invalid_request', `Correct the ${subject}. ${issues.join('; ')}`);
}
