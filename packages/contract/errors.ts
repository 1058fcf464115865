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

const fieldProblemSchema = z.object({
  field: z.string().describe('Its path in the body or the query, such as probe.interval'),
  message: z.string(),
});
export type FieldProblem = z.infer<typeof fieldProblemSchema>;

/** A refusal with a stable code. Its message names the cause and the remedy, and is safe to show. */
export class RollcallError extends Error {
  override name = 'RollcallError';
  readonly code: ErrorCode;
  /** The same refusal field by field, for a form. Undefined unless all of it is about fields. */
  readonly fields?: FieldProblem[];

  constructor(
    code: ErrorCode,
    message: string,
    options?: ErrorOptions & { fields?: FieldProblem[] },
  ) {
    super(message, options);
    this.code = code;
    this.fields = options?.fields;
  }
}

/** A refusal that one field can put right. */
export const fieldError = (
  field: string,
  message: string,
  code: ErrorCode = 'invalid_request',
): RollcallError => new RollcallError(code, message, { fields: [{ field, message }] });

export const nameTaken = (kind: string, name: string): RollcallError =>
  fieldError(
    'name',
    `A ${kind} named ${name} exists. Change it, or pick another name.`,
    'conflict',
  );

export const problemSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.enum(errorCodes),
    detail: z.string(),
    fields: z.array(fieldProblemSchema).optional().describe('The fields at fault, if any are'),
  })
  .meta({ id: 'Problem', description: 'An RFC 9457 problem. `code` is stable.' });

export type Problem = z.infer<typeof problemSchema>;

const MAX_ISSUES = 5;
const MAX_ISSUE_LENGTH = 400;

function fieldProblemOf(issue: z.core.$ZodIssue): FieldProblem {
  const inner = issue.code === 'invalid_key' ? issue.issues[0] : undefined;
  return {
    field: z.core.toDotPath(issue.path).slice(0, MAX_ISSUE_LENGTH),
    message: (inner ?? issue).message.slice(0, MAX_ISSUE_LENGTH),
  };
}

/** One issue as `path: what is wrong`. It may name a field, and never quotes a field's value. */
export function describeIssue(issue: z.core.$ZodIssue): string {
  const { field, message } = fieldProblemOf(issue);
  return (field ? `${field}: ${message}` : message).slice(0, MAX_ISSUE_LENGTH);
}

/** Parses outside data, or throws `invalid_request` naming the fields at fault. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  subject: string,
): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const issues = result.error.issues.slice(0, MAX_ISSUES);
  const fields = issues.map(fieldProblemOf);
  throw new RollcallError(
    'invalid_request',
    `Invalid ${subject}: ${issues.map(describeIssue).join('; ')}`,
    { fields: fields.every(({ field }) => field) ? fields : undefined },
  );
}
