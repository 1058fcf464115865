import { useState, type ReactNode } from 'react';
import {
  ANY_CONDITION,
  fieldError,
  type Subscription,
  type SubscriptionKind,
  subscriptionKindSchema,
  type SubscriptionPatch,
  type SubscriptionRequest,
} from 'rollcall/client';
import { SelectorField } from '../parts/cluster-fields.tsx';
import { Dialog } from '../parts/dialog.tsx';
import { editsBetween, refuseConflicts } from '../parts/edits.ts';
import { Check, Choice, Field, Folded, Lines } from '../parts/fields.tsx';
import type { Fields } from '../parts/form.tsx';
import { Secret } from '../parts/secret.tsx';
import { durationIn, namesIn, pairsIn } from '../parts/typed.ts';
import { useSession } from '../session.ts';
import { ConditionBoxes, conditionsIn } from './condition-fields.tsx';

const DELAYS = ['0s', '1m', '5m', '15m'];
const SEALED = 'It is sealed. Leave this empty to keep it.';

export const SigningSecret = ({ secret }: { secret: string }): ReactNode => (
  <Secret label="The signing secret" value={secret}>
    Rollcall signs each request with it, as Standard Webhooks describes. Give it to your receiver,
    so that it can check the header <code>webhook-signature</code> and refuse what Rollcall did not
    send.
  </Secret>
);

function DestinationField({
  kind,
  isSealed,
}: {
  kind: SubscriptionKind;
  isSealed: boolean;
}): ReactNode {
  const [name, label] =
    kind === 'pagerduty'
      ? ['routingKey', 'Integration key']
      : kind === 'alertmanager'
        ? ['urls', 'URL of each replica, with spaces between them']
        : ['url', 'URL'];
  return <Field key={name} {...{ name, label }} required={!isSealed} hint={isSealed && SEALED} />;
}

function AlertFields({ kind, given }: { kind: SubscriptionKind; given?: Subscription }): ReactNode {
  const hearsAll = given?.conditions.includes(ANY_CONDITION) ?? true;
  const [choice, setChoice] = useState(hearsAll ? ANY_CONDITION : 'some');
  return (
    <>
      <Choice
        label="Alert on"
        name="conditions"
        value={choice}
        onChange={({ target }) => setChoice(target.value)}
        options={[
          [ANY_CONDITION, 'All conditions, present and future'],
          ['some', 'Only some conditions'],
        ]}
      />
      {choice === 'some' && <ConditionBoxes ticked={hearsAll ? ['Ready'] : given?.conditions} />}
      <div className="pair">
        <Field
          label="Once the trouble has lasted"
          name="for"
          suggestions={DELAYS}
          placeholder="0s"
          defaultValue={given?.for}
        />
        <Field
          label="Resolve once well for"
          name="keepFiringFor"
          hint="auto is 5m if it flaps, else 0s."
          suggestions={['auto', ...DELAYS]}
          placeholder={kind === 'webhook' ? '0s' : 'auto'}
          defaultValue={given?.keepFiringFor}
        />
      </div>
    </>
  );
}

function SubscriptionFields({ given }: { given?: Subscription }): ReactNode {
  const [kind, setKind] = useState(given?.kind ?? 'webhook');
  return (
    <>
      {!given && (
        <div className="pair">
          <Field label="Name" name="name" required />
          <Choice
            label="Kind"
            name="kind"
            options={subscriptionKindSchema.options}
            value={kind}
            onChange={({ target }) => setKind(subscriptionKindSchema.parse(target.value))}
          />
        </div>
      )}
      <DestinationField kind={kind} isSealed={Boolean(given)} />
      <SelectorField
        label="Label selector; empty for all clusters"
        name="selector"
        defaultValue={given?.selector}
      />
      {given?.types[0] ? (
        <Lines
          label="Types of event, one on each line"
          name="types"
          required
          defaultValue={given.types.join('\n')}
        />
      ) : (
        <AlertFields kind={kind} given={given} />
      )}
      <Folded summary="More options">
        <Lines label="Headers, one Name: value to a line" name="headers" hint={given && SEALED} />
        {kind === 'pagerduty' && (
          <Field
            label="One incident for each value of this label"
            name="groupBy"
            defaultValue={given?.groupBy ?? ''}
          />
        )}
        {(kind === 'webhook' || kind === 'alertmanager') && (
          <Check
            label="Watchdog: a signal that never stops, for a dead man’s switch"
            name="watchdog"
            defaultChecked={given?.watchdog}
          />
        )}
      </Folded>
    </>
  );
}

function conditionsOf(field: Fields): string[] | undefined {
  if (field('conditions') !== 'some') return field('conditions') ? [ANY_CONDITION] : undefined;
  const ticked = conditionsIn(field);
  if (ticked.length === 0) throw fieldError('conditions', 'Tick at least one condition.');
  return ticked;
}

/** A field that is empty or not shown is left out. */
const subscriptionIn = (field: Fields): Omit<SubscriptionRequest, 'name' | 'kind'> => ({
  url: field('url') || undefined,
  urls: field('urls') ? namesIn(field('urls'), /,?\s+/) : undefined,
  routingKey: field('routingKey') || undefined,
  headers: field('headers') ? pairsIn(field('headers'), '\n', ':') : undefined,
  selector: field('selector'),
  types: namesIn(field('types'), /[\s,]/),
  conditions: conditionsOf(field),
  for: durationIn(field, 'for'),
  keepFiringFor: durationIn(field, 'keepFiringFor'),
  groupBy: field('groupBy') || undefined,
  watchdog: field('watchdog') !== '',
});

/** Creates a subscription, or edits the one that is given. */
export function SubscriptionDialog({ given }: { given?: Subscription }): ReactNode {
  const { client } = useSession();
  async function submit(field: Fields, opened: Fields): Promise<unknown> {
    if (given) {
      const body = editsBetween<SubscriptionPatch>(subscriptionIn(opened), subscriptionIn(field));
      const latest = await client.call('getSubscription', { name: given.name });
      refuseConflicts(body, given, latest);
      // A new destination would otherwise enable it.
      return client.call('updateSubscription', {
        name: given.name,
        body: { ...body, disabled: latest.disabled },
      });
    }
    const kind = subscriptionKindSchema.parse(field('kind'));
    const body = { name: field('name'), kind, ...subscriptionIn(field) };
    const { secret } = await client.call('createSubscription', { body });
    return secret && <SigningSecret secret={secret} />;
  }
  return (
    <Dialog
      opener={given ? 'Edit' : 'New subscription'}
      title={given ? `Edit ${given.name}` : 'Send alerts to a receiver'}
      verb={given ? 'Save' : 'Subscribe'}
      submit={submit}
    >
      <SubscriptionFields given={given} />
    </Dialog>
  );
}
