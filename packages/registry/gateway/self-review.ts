// `kubectl auth can-i` is answered by the cluster, for the credential or whom it impersonates. These functions
// take out of that answer what the gateway would refuse.
import { z } from 'zod';
import type { LoggedCluster } from '#contract';
import { parseRequestPath } from '#kube';
import type { Rights } from '../access/rights.ts';
import type { GatewayRequest } from '../connect/request-rules.ts';
import type { Discover, ServedResource } from './discover.ts';
import { reviewedNamespace } from './reviewed-namespace.ts';
import { NO_IMPERSONATION, refusalOf } from './rules.ts';

/** Who asks, and of which cluster. */
export interface ReviewContext {
  /** The caller's rights that open the cluster. */
  opening: Rights[];
  cluster: LoggedCluster;
  discover: Discover;
}

/** Bounds on the work of listing rules, which a cluster could otherwise make endless. */
const MAX_COMPARISONS = 1_000_000;
const MAX_LIST_BYTES = 4 * 2 ** 20;

const READING_VERBS = ['get', 'list', 'watch', 'head'];
/** The paths outside resources that a `read` token or a bounded cluster may be open to. */
const READABLE_URLS = [
  ...['/api', '/api/*', '/apis', '/apis/*', '/openapi/v2', '/openapi/v3', '/openapi/v3/*'],
  ...['/version', '/healthz', '/livez', '/readyz', '/metrics'],
];

const text = z.string().default('');
const list = <T>(item: z.ZodType<T>) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
const words = list(z.string());

const attributesSchema = z.object({
  verb: text,
  group: text,
  resource: text,
  subresource: text,
  namespace: text,
  name: text,
});
type Attributes = z.output<typeof attributesSchema>;

/** The answer repeats the question in JSON, even if it was asked in protobuf. */
const accessReviewSchema = z.object({
  spec: z.object({
    resourceAttributes: attributesSchema.optional(),
    nonResourceAttributes: z.object({ verb: text, path: text }).default({ verb: '', path: '' }),
  }),
  status: z.object({ allowed: z.boolean() }),
});

const resourceRuleSchema = z.object({
  verbs: words,
  apiGroups: words,
  resources: words,
  resourceNames: words,
});
type ResourceRule = z.output<typeof resourceRuleSchema>;

const rulesReviewSchema = z.object({
  status: z.looseObject({
    resourceRules: list(resourceRuleSchema),
    nonResourceRules: list(z.object({ verbs: words, nonResourceURLs: words })),
  }),
});

const isUnrestricted = ({ opening, cluster }: ReviewContext): boolean =>
  opening.some(({ gateway, namespaces }) => gateway === 'write' && namespaces.length === 0) &&
  cluster.namespaces.length === 0;

const isImpersonation = (verb: string): boolean => verb.startsWith('impersonate');

const methodOf = (verb: string): string => (READING_VERBS.includes(verb) ? 'GET' : 'POST');

function refusalOfUrl(
  { opening, cluster }: ReviewContext,
  verb: string,
  url: string,
): string | undefined {
  const path = (url.startsWith('/') ? parseRequestPath(url) : undefined) ?? { path: '*' };
  return refusalOf(opening, cluster, { ...path, method: methodOf(verb), upgrade: false });
}

/** The request that a review asks about. A wildcard stands for the most guarded thing it covers. */
function requestFor(asked: Attributes, namespaced: boolean): GatewayRequest {
  const { verb, group, name } = asked;
  const [resource, subresource = asked.subresource] = asked.resource.split('/');
  const isNamespace = group === '' && resource === 'namespaces' && verb === 'get';
  return {
    method: methodOf(verb),
    upgrade: false,
    path: '',
    group,
    resource: resource === '*' || !resource ? 'secrets' : resource,
    subresource: subresource === '*' ? 'exec' : subresource,
    namespace: namespaced ? asked.namespace : isNamespace ? name : undefined,
  };
}

async function refusalOfResource(
  context: ReviewContext,
  asked: Attributes,
): Promise<string | undefined> {
  const { opening, cluster, discover } = context;
  if (isImpersonation(asked.verb)) return NO_IMPERSONATION;
  const refusal = (namespaced: boolean) =>
    refusalOf(opening, cluster, requestFor(asked, namespaced));
  const [ifNamespaced, otherwise] = [refusal(true), refusal(false)];
  if (ifNamespaced === otherwise) return otherwise;
  // kubectl names a namespace even when it asks about nodes, so only discovery can tell.
  const [resource] = asked.resource.split('/');
  const { resources } = await discover(asked.group);
  return resources.find(({ name }) => name === resource)?.namespaced ? ifNamespaced : otherwise;
}

/** The status that a SelfSubjectAccessReview must have instead, if it says yes in vain. */
async function accessStatus(context: ReviewContext, review: unknown): Promise<object | undefined> {
  const { spec, status } = accessReviewSchema.parse(review);
  if (!status.allowed) return undefined;
  const { resourceAttributes, nonResourceAttributes: url } = spec;
  const reason = resourceAttributes
    ? await refusalOfResource(context, resourceAttributes)
    : refusalOfUrl(context, url.verb, url.path);
  return reason ? { allowed: false, denied: true, reason } : undefined;
}

/** Tests a word against a rule's list, in which `*` stands for any. */
function matcher(listed: string[]): (word: string) => boolean {
  const all = new Set(listed);
  return (word) => all.has(word) || all.has('*');
}

/** A rule cannot say "all but Secrets", so each is spelled out, one served resource at a time. */
function* expandRules(rules: ResourceRule[], served: ServedResource[]): Generator<ResourceRule> {
  for (const { verbs, apiGroups, resources, resourceNames } of rules) {
    const [hasVerb, hasGroup, hasResource] = [
      matcher(verbs),
      matcher(apiGroups),
      matcher(resources),
    ];
    for (const { group, name, verbs: open } of served) {
      if (!hasGroup(group) || !(hasResource(name) || hasResource(name.replace(/^[^/]*/, '*'))))
        continue;
      const granted = open.filter(hasVerb);
      if (granted.length > 0)
        yield { verbs: granted, apiGroups: [group], resources: [name], resourceNames };
    }
  }
}

async function openResourceRules(
  { opening, cluster, discover }: ReviewContext,
  namespace: string,
  rules: ResourceRule[],
): Promise<{ resourceRules: ResourceRule[]; complete: boolean }> {
  const { resources, complete } = await discover();
  const served = resources.map((one) => {
    const asked = { group: one.group, resource: one.name, subresource: '', namespace, name: '' };
    const isOpen = (verb: string) =>
      !refusalOf(opening, cluster, requestFor({ ...asked, verb }, one.namespaced));
    return { ...one, verbs: one.verbs.filter(isOpen) };
  });
  const compared = rules.slice(0, MAX_COMPARISONS / served.length);
  const resourceRules: ResourceRule[] = [];
  let room = MAX_LIST_BYTES;
  for (const rule of expandRules(compared, served)) {
    if ((room -= JSON.stringify(rule).length) < 0) break;
    resourceRules.push(rule);
  }
  return { resourceRules, complete: complete && room >= 0 && compared.length === rules.length };
}

/** The status of a SelfSubjectRulesReview, with only what passes the gateway. */
async function rulesStatus(
  context: ReviewContext,
  namespace: string,
  review: unknown,
): Promise<object> {
  const { status } = rulesReviewSchema.parse(review);
  if (isUnrestricted(context)) {
    const resourceRules = status.resourceRules
      .map((rule) => ({ ...rule, verbs: rule.verbs.filter((verb) => !isImpersonation(verb)) }))
      .filter(({ verbs }) => verbs.length > 0);
    return { ...status, resourceRules };
  }
  const granted = status.nonResourceRules
    .filter(({ verbs }) => matcher(verbs)('get'))
    .flatMap(({ nonResourceURLs }) => nonResourceURLs);
  const nonResourceURLs = READABLE_URLS.filter(
    (url) =>
      !refusalOfUrl(context, 'get', url) &&
      granted.some((one) => (one.endsWith('*') ? url.startsWith(one.slice(0, -1)) : one === url)),
  );
  const { resourceRules, complete } = await openResourceRules(
    context,
    namespace,
    status.resourceRules,
  );
  return {
    ...status,
    resourceRules,
    nonResourceRules: nonResourceURLs.length > 0 ? [{ verbs: ['get'], nonResourceURLs }] : [],
    ...(complete
      ? {}
      : { incomplete: true, evaluationError: "Rollcall could not list all the cluster's APIs" }),
  };
}

/**
 * Turns the cluster's answer to `auth can-i` into the gateway's. Both are JSON, whatever the
 * question is.
 * @throws if the answer is not the review that was asked for
 */
export async function narrowReview(
  context: ReviewContext,
  { resource }: GatewayRequest,
  question: Buffer,
  answer: string,
): Promise<string> {
  const review = z.looseObject({}).parse(JSON.parse(answer));
  const status = await (resource === 'selfsubjectaccessreviews'
    ? accessStatus(context, review)
    : rulesStatus(context, reviewedNamespace(question), review));
  return status ? JSON.stringify({ ...review, status }) : answer;
}
