import { z } from 'zod';
import {
  parseRequirements,
  parseSelector,
  positionSchema,
  queryIntegerSchema,
  RollcallError,
  selectorSchema,
} from '#contract';
import type { ClusterState } from '#registry/clusters';
import type { Kind } from './kinds.ts';

const continueSchema = z
  .string()
  .transform((token) => Buffer.from(token, 'base64url').toString())
  .pipe(z.string().regex(/^\d{1,15} [a-z\d-]{1,63}$/, 'is not a token that a list gave'))
  .transform((text) => ({ position: Number.parseInt(text), cursor: text.replace(/^\d+ /, '') }));

export const continueToken = (position: number, name: string): string =>
  Buffer.from(`${position} ${name}`).toString('base64url');

/** The query of a list or watch. As in Kubernetes, empty and unknown parameters are ignored. */
export const querySchema = z.preprocess(
  (query: object) => Object.fromEntries(Object.entries(query).filter(([, value]) => value !== '')),
  z.object({
    labelSelector: selectorSchema.default(''),
    fieldSelector: z.string().max(2048).default(''),
    limit: queryIntegerSchema(0, Number.MAX_SAFE_INTEGER).optional(),
    continue: continueSchema.optional(),
    resourceVersion: positionSchema.optional(),
    resourceVersionMatch: z.enum(['Exact', 'NotOlderThan']).optional(),
    watch: z.stringbool().default(false),
    allowWatchBookmarks: z.stringbool().default(false),
    sendInitialEvents: z.stringbool().optional(),
    timeoutSeconds: queryIntegerSchema(0, Number.MAX_SAFE_INTEGER).optional(),
    includeObject: z.enum(['None', 'Metadata', 'Object']).default('Metadata'),
  }),
);
export type Query = z.output<typeof querySchema>;

export type Matches = (cluster: ClusterState) => boolean;

function parseField(text: string): Matches {
  const [, field, operator, value] = /^\s*metadata\.(name|namespace)(==?|!=)(.*)$/.exec(text) ?? [];
  if (field)
    return ({ name, org }) => ((field === 'name' ? name : org) === value) === (operator !== '!=');
  throw new RollcallError(
    'invalid_request',
    'A field selector can compare only metadata.name and metadata.namespace.',
  );
}

/**
 * A filter for the clusters that match a request's selectors, and its path's namespace and name.
 */
export function matcherOf(
  kind: Kind,
  query: Query,
  path: { namespace?: string; name?: string },
): Matches {
  const selects = parseSelector(query.labelSelector);
  const fields = query.fieldSelector.split(',').filter(Boolean).map(parseField);
  return (cluster) =>
    cluster.org === (path.namespace ?? cluster.org) &&
    cluster.name === (path.name ?? cluster.name) &&
    fields.every((holds) => holds(cluster)) &&
    selects({ ...cluster.labels, ...kind.addedLabels });
}

/** The part of a request's selector that is about the clusters' own labels, and not those that a kind adds. */
export function ownSelectorOf({ addedLabels }: Kind, { labelSelector }: Query): string {
  const own = parseRequirements(labelSelector).filter(
    ({ key }) => !Object.hasOwn(addedLabels, key),
  );
  return own.map(({ text }) => text).join();
}
