import { isDeepStrictEqual } from 'node:util';
import {
  defaultRulesOf,
  eventTypes,
  fieldError,
  keepFiringForOf,
  parseDuration,
  type SubscriptionKind,
  type SubscriptionPatch,
  type SubscriptionRules,
  type SubscriptionState,
} from '#contract';
import { checkSelectorInScope } from '../../access/confine.ts';
import type { Rights } from '../../access/rights.ts';
import { pick } from '../../collections.ts';
import type { Draft } from '../../store/events.ts';
import { type Destination, urlsOf } from './destination.ts';

const PAGERDUTY_URL = 'https://events.pagerduty.com/v2/enqueue';

const ruleKeys = Object.keys(defaultRulesOf('webhook')) as (keyof SubscriptionRules)[];

/** The rules after a patch. Refuses any that this kind of subscription would ignore. */
export function patchRules(
  kind: SubscriptionKind,
  current: SubscriptionRules,
  patch: SubscriptionPatch,
): SubscriptionRules {
  const defaults = defaultRulesOf(kind);
  const given = ruleKeys
    .filter((key) => key in patch)
    .map((key) => [key, patch[key] ?? defaults[key]] as const);
  const rules: SubscriptionRules = { ...pick(current, ruleKeys), ...Object.fromEntries(given) };
  const raw = rules.types.length > 0;
  const unknown = rules.types.find((type) => !eventTypes.some((known) => known === type));
  if (unknown !== undefined)
    throw fieldError('types', `${unknown} is no event type. Choose from ${eventTypes.join(', ')}.`);
  if (raw && kind !== 'webhook')
    throw fieldError('types', 'Types of event are for webhooks only. Leave them out.');
  if (
    raw &&
    (parseDuration(rules.for) > 0 || !isDeepStrictEqual(rules.conditions, defaults.conditions))
  ) {
    throw fieldError(
      'types',
      'A webhook with types gets events and no alerts. Leave out its delay and its conditions.',
    );
  }
  if (raw && parseDuration(keepFiringForOf({ ...rules, kind })) !== 0)
    throw fieldError(
      'keepFiringFor',
      'A webhook with types gets events and no alerts, so nothing keeps firing. Leave it out.',
    );
  if (rules.groupBy !== null && kind !== 'pagerduty')
    throw fieldError('groupBy', 'Grouping is for PagerDuty only. Leave it out.');
  if (rules.watchdog && kind !== 'alertmanager' && kind !== 'webhook') {
    throw fieldError('watchdog', 'A watchdog is for Alertmanager and webhooks only. Leave it out.');
  }
  return rules;
}

export function patchDestination(
  kind: SubscriptionKind,
  current: Partial<Destination>,
  patch: SubscriptionPatch,
): Destination {
  const pagerduty = kind === 'pagerduty';
  if (patch.urls && kind !== 'alertmanager')
    throw fieldError('urls', 'Only Alertmanager takes several URLs. Give one.');
  if (patch.urls && patch.url !== undefined)
    throw fieldError('urls', 'Give url or urls, not both.');
  const { moreUrls: moreBefore = [], ...kept } = current;
  const url =
    patch.urls?.[0] ?? patch.url ?? current.url ?? (pagerduty ? PAGERDUTY_URL : undefined);
  const moreUrls = patch.urls?.slice(1) ?? (patch.url === undefined ? moreBefore : []);
  const { routingKey = current.routingKey } = patch;
  if (url === undefined) throw fieldError('url', "The receiver's URL is required.");
  if (pagerduty !== (routingKey !== undefined)) {
    throw fieldError(
      'routingKey',
      'A routing key is required for PagerDuty, and for no other kind.',
    );
  }
  const headers = (patch.headers === undefined ? current.headers : patch.headers) ?? {};
  return {
    ...kept,
    url,
    headers,
    ...(moreUrls.length > 0 && { moreUrls }),
    ...(routingKey && { routingKey }),
  };
}

/** The part of a destination that a change leaves behind, if any. New headers leave nothing. */
export function formerDestination(
  before: Destination,
  after: Destination,
): Destination | undefined {
  const staying = before.routingKey === after.routingKey ? urlsOf(after) : [];
  const [url, ...moreUrls] = urlsOf(before).filter((one) => !staying.includes(one));
  return url === undefined ? undefined : { ...before, url, moreUrls };
}

export function decideSubscriptionUpdate(
  current: SubscriptionState,
  next: SubscriptionState,
): Draft[] {
  const changed = [...ruleKeys, 'generation' as const, 'receiverGeneration' as const].filter(
    (key) => !isDeepStrictEqual(current[key], next[key]),
  );
  if (changed.length === 0) return [];
  return [{ type: 'SubscriptionUpdated', data: { ...next, previous: pick(current, changed) } }];
}

/** An admin with a scope controls only subscriptions to clusters in it. */
export const checkControl = (
  rights: Rights,
  { name, selector }: { name: string; selector: string },
): void => checkSelectorInScope(rights, selector, `the subscription ${name}`);
