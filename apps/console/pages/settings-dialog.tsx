import type { ReactNode } from 'react';
import { fieldError, type LoggedCluster, type RequestOf } from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import { editsBetween, refuseConflicts } from '../parts/edits.ts';
import { EndField } from '../parts/end-field.tsx';
import { Check, Field, Lines } from '../parts/fields.tsx';
import type { Fields } from '../parts/form.tsx';
import { toLocalInput } from '../parts/times.tsx';
import { durationIn, endIn, namesIn, pairLines, pairsIn } from '../parts/typed.ts';
import { useSession } from '../session.ts';

export const ExpiryField = ({ expires }: { expires?: string | null }): ReactNode => (
  <EndField
    label="Credential expires"
    name="credentialExpires"
    whenEmpty="For a token that states no expiry, so that Rollcall can warn you."
    defaultValue={toLocalInput(expires).replace('T', ' ')}
  />
);

function thresholdIn(field: Fields): number | undefined {
  const text = field('probe.failureThreshold');
  if (!/^\d*$/.test(text)) throw fieldError('probe.failureThreshold', 'Type a whole number.');
  return text ? Number(text) : undefined;
}

const settingsIn = (field: Fields): RequestOf<'updateCluster'>['body'] => ({
  provider: field('provider') || undefined,
  namespaces: namesIn(field('namespaces'), /[\s,]/),
  annotations: pairsIn(field('annotations'), '\n'),
  probe: {
    interval: durationIn(field, 'probe.interval'),
    timeout: durationIn(field, 'probe.timeout'),
    failureThreshold: thresholdIn(field),
  },
  credentialExpires: endIn(field, 'credentialExpires'),
  ttl: durationIn(field, 'ttl'),
  renew: field('renew') !== '',
  ephemeral: field('ephemeral') !== '',
  default: field('default') !== '',
});

export function SettingsDialog({ cluster }: { cluster: LoggedCluster }): ReactNode {
  const { client } = useSession();
  const { name, probe } = cluster;
  async function submit(field: Fields, opened: Fields): Promise<unknown> {
    const body = editsBetween(settingsIn(opened), settingsIn(field));
    refuseConflicts(body, cluster, await client.call('getCluster', { name }));
    return client.call('updateCluster', { name, body });
  }
  // One of several lines cannot be told from several annotations, so it is left as it is.
  const annotations = Object.entries(cluster.annotations).filter(
    ([, value]) => !/[\r\n]/.test(value),
  );
  return (
    <Dialog opener="Settings" title={`Settings of ${name}`} verb="Save" submit={submit}>
      <div className="pair">
        <Field
          label="Probe interval"
          name="probe.interval"
          placeholder="The server’s"
          defaultValue={probe.interval}
        />
        <Field
          label="Probe timeout"
          name="probe.timeout"
          placeholder="The server’s"
          defaultValue={probe.timeout}
        />
        <Field
          label="Down after failed probes"
          name="probe.failureThreshold"
          inputMode="numeric"
          placeholder="The server’s"
          defaultValue={probe.failureThreshold}
        />
        <Field label="Provider" name="provider" defaultValue={cluster.provider} />
        <Field
          label="Namespaces"
          name="namespaces"
          placeholder="All"
          defaultValue={cluster.namespaces.join(', ')}
        />
        <Field
          label="Remove it after"
          name="ttl"
          placeholder="Never"
          defaultValue={cluster.ttl ?? ''}
        />
      </div>
      {cluster.credential.kind !== 'agent' && (
        <>
          <ExpiryField expires={cluster.credentialExpires} />
          <Check
            label="Renew its service account token at half its life"
            name="renew"
            defaultChecked={cluster.renew}
          />
        </>
      )}
      <Check
        label="Ephemeral: never alert on it"
        name="ephemeral"
        defaultChecked={cluster.ephemeral}
      />
      <Check label="The org’s default cluster" name="default" defaultChecked={cluster.default} />
      <Lines
        label="Annotations, one key=value to a line"
        name="annotations"
        defaultValue={pairLines(Object.fromEntries(annotations))}
      />
    </Dialog>
  );
}
