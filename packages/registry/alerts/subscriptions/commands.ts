import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  defaultRulesOf,
  type NewSubscription,
  RollcallError,
  type SubscriptionPatch,
  type SubscriptionRequest,
  type SubscriptionState,
  fieldError,
  nameTaken,
} from '#contract';
import type { WithPolicy } from '../../access/operator-policy.ts';
import type { Principal } from '../../access/principal.ts';
import {
  destroySecrets,
  openSecret,
  type SealedSecret,
  sealSecret,
  storeSecret,
  type Vault,
} from '../../secrets/vault.ts';
import type { Store } from '../../store/parts.ts';
import { writeDryRun, write, type Writer } from '../../store/write.ts';
import { forgetHealth, retryNow, setReplicas } from '../delivery/outbox.ts';
import { formerUid } from '../delivery/receiver-change.ts';
import { checkAddresses, type Destination, newWebhookSecret, urlsOf } from './destination.ts';
import { findSubscription, getSubscription, requireSubscription } from './queries.ts';
import {
  checkControl,
  decideSubscriptionUpdate,
  formerDestination,
  patchDestination,
  patchRules,
} from './rules.ts';

const MAX_SUBSCRIPTIONS = 100;
const FORMER_SECRET_MS = 24 * 3_600_000;

export async function createSubscription(
  parts: Store & Vault & WithPolicy,
  author: Principal,
  { name, kind, ...given }: SubscriptionRequest,
  { dryRun = false } = {},
): Promise<NewSubscription> {
  const { org } = author;
  const rules = patchRules(kind, defaultRulesOf(kind), given);
  checkControl(author, { name, ...rules });
  const destination = patchDestination(
    kind,
    kind === 'webhook' ? { secret: newWebhookSecret() } : {},
    given,
  );
  await checkAddresses(parts, org, destination);
  const data = { name, uid: randomUUID(), kind, generation: 1, receiverGeneration: 1, ...rules };
  const sealed = sealSecret(parts, { org, ...data }, destination);

  return (dryRun ? writeDryRun : write)(parts, author, async (writer) => {
    const { tx, time } = writer;
    const names = await tx
      .selectFrom('subscriptions')
      .select('name')
      .where('org', '=', org)
      .execute();
    if (names.some((row) => row.name === name)) throw nameTaken('subscription', name);
    if (names.length >= MAX_SUBSCRIPTIONS) {
      throw new RollcallError(
        'conflict',
        `An org may have ${MAX_SUBSCRIPTIONS} subscriptions. Remove one first.`,
      );
    }
    await writer.append([{ type: 'SubscriptionCreated', data }]);
    await storeSecret(tx, sealed);
    await setReplicas(tx, data.uid, urlsOf(destination).length, time);
    return {
      ...(await getSubscription({ db: tx }, org, name)),
      secret: dryRun ? undefined : destination.secret,
    };
  });
}

/** Stores a destination that was sealed before the lock, unless another was stored meanwhile. */
async function replaceDestination(
  writer: Writer,
  current: SubscriptionState,
  sealed: SealedSecret,
): Promise<void> {
  if (current.uid !== sealed.uid || current.generation + 1 !== sealed.generation) {
    throw new RollcallError(
      'conflict',
      `${current.name} was changed by another request meanwhile. Repeat this one.`,
    );
  }
  await storeSecret(writer.tx, sealed);
}

const sealNext = (
  parts: Pick<Vault, 'keys'>,
  org: string,
  seen: SubscriptionState,
  destination: Destination,
): SealedSecret =>
  sealSecret(parts, { org, uid: seen.uid, generation: seen.generation + 1 }, destination);

async function openDestination(
  parts: Vault,
  org: string,
  { uid, name }: SubscriptionState,
): Promise<Destination> {
  const opened = await openSecret<Destination>(parts, { org, uid });
  if ('value' in opened) return opened.value;
  throw new RollcallError(
    'conflict',
    `The destination of ${name} does not open: ${opened.problem}. Remove it and create it again.`,
  );
}

interface SealedChange {
  destination: SealedSecret;
  replicas: number;
  /** What the change replaces. It is kept until it has had its resolves. */
  former?: SealedSecret;
}

async function sealPatched(
  parts: Vault & WithPolicy,
  org: string,
  name: string,
  patch: SubscriptionPatch,
): Promise<SealedChange | undefined> {
  if (!['url', 'urls', 'headers', 'routingKey'].some((key) => key in patch)) return undefined;
  const seen = await requireSubscription(parts.db, org, name);
  const before = await openDestination(parts, org, seen);
  const after = patchDestination(seen.kind, before, patch);
  if (isDeepStrictEqual(before, after)) return undefined;
  // As with a cluster's credential, nobody may point a stored secret at a server of their own.
  const kept = [
    'headers' in patch ? [] : Object.keys(before.headers),
    'routingKey' in patch ? [] : (before.routingKey ?? []),
  ].flat();
  const origins = urlsOf(before).map((url) => new URL(url).origin);
  if (kept.length > 0 && urlsOf(after).some((url) => !origins.includes(new URL(url).origin))) {
    throw fieldError(
      patch.urls ? 'urls' : 'url',
      'The URL names another server. Give the headers and the routing key again with it.',
    );
  }
  await checkAddresses(parts, org, after);
  const former = formerDestination(before, after);
  const uid = formerUid(seen.uid, seen.receiverGeneration);
  return {
    destination: sealNext(parts, org, seen, after),
    replicas: urlsOf(after).length,
    former: former && sealSecret(parts, { org, uid, generation: seen.generation }, former),
  };
}

/** A new destination, or the end of being disabled, has waiting deliveries tried at once. */
export async function updateSubscription(
  parts: Store & Vault & WithPolicy,
  author: Principal,
  name: string,
  patch: SubscriptionPatch,
  { dryRun = false } = {},
): Promise<NewSubscription> {
  const { org } = author;
  const sealed = await sealPatched(parts, org, name, patch);
  return (dryRun ? writeDryRun : write)(parts, author, async (writer) => {
    const current = await requireSubscription(writer.tx, org, name);
    const rules = patchRules(current.kind, current, sealed ? { disabled: false, ...patch } : patch);
    checkControl(author, current);
    checkControl(author, { name, ...rules });
    const generation = sealed?.destination.generation ?? current.generation;
    const receiverGeneration = current.receiverGeneration + (sealed?.former ? 1 : 0);
    if (sealed) {
      await replaceDestination(writer, current, sealed.destination);
      if (sealed.former) {
        await storeSecret(writer.tx, sealed.former);
        await forgetHealth(writer.tx, current.uid);
      }
      await setReplicas(writer.tx, current.uid, sealed.replicas, writer.time);
    }
    const next = { ...current, ...rules, generation, receiverGeneration };
    await writer.append(decideSubscriptionUpdate(current, next));
    if (sealed || (current.disabled && !rules.disabled))
      await retryNow(writer.tx, current.uid, writer.time);
    return getSubscription({ db: writer.tx }, org, name);
  });
}

export async function rotateSecret(
  parts: Store & Vault,
  author: Principal,
  name: string,
): Promise<NewSubscription> {
  const { org } = author;
  const seen = await requireSubscription(parts.db, org, name);
  const before = await openDestination(parts, org, seen);
  if (before.secret === undefined) {
    throw new RollcallError(
      'invalid_request',
      `Only a webhook has a secret, and ${name} is ${seen.kind}.`,
    );
  }
  const secret = newWebhookSecret();
  const former = { secret: before.secret, until: parts.clock.now() + FORMER_SECRET_MS };
  const sealed = sealNext(parts, org, seen, { ...before, secret, former });
  return write(parts, author, async (writer) => {
    const current = await requireSubscription(writer.tx, org, name);
    checkControl(author, current);
    await replaceDestination(writer, current, sealed);
    await writer.append([
      { type: 'SubscriptionSecretRotated', data: { ...current, generation: sealed.generation } },
    ]);
    return { ...(await getSubscription({ db: writer.tx }, org, name)), secret };
  });
}

/** Its deliveries are no longer sent or listed, and go at the next pruning. */
export function removeSubscription(
  parts: Store,
  author: Principal,
  name: string,
): Promise<boolean> {
  return write(parts, author, async (writer) => {
    const subscription = await findSubscription(writer.tx, writer.org, name);
    if (!subscription) return false;
    checkControl(author, subscription);
    const { uid, receiverGeneration } = subscription;
    await writer.append([{ type: 'SubscriptionDeleted', data: { name, uid } }]);
    const formers = Array.from({ length: receiverGeneration - 1 }, (_, at) =>
      formerUid(uid, at + 1),
    );
    await destroySecrets(writer.tx, [uid, ...formers]);
    await writer.tx.deleteFrom('subscription_health').where('uid', '=', uid).execute();
    return true;
  });
}
