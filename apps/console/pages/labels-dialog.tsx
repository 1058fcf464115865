import type { ReactNode } from 'react';
import type { Labels, LoggedCluster } from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import type { Fields } from '../parts/fields.tsx';
import { useSession } from '../session.ts';

export const parseLabels = (text: string): Labels =>
  Object.fromEntries(
    text
      .split(/[\n,]/)
      .filter((entry) => entry.trim())
      .map((entry) => {
        const [key = '', ...value] = entry.split('=');
        return [key.trim(), value.join('=').trim()];
      }),
  );

const lines = (labels: Labels): string =>
  Object.entries(labels)
    .map((label) => label.join('='))
    .join('\n');

export const LabelsField = ({ labels }: { labels: Labels }): ReactNode => (
  <label>
    Labels, one key=value to a line
    <textarea
      name="labels"
      rows={4}
      spellCheck={false}
      placeholder="env=prod"
      defaultValue={lines(labels)}
    />
  </label>
);

export function LabelsDialog({ cluster: { name, labels } }: { cluster: LoggedCluster }): ReactNode {
  const { client } = useSession();
  function submit(field: Fields): Promise<unknown> {
    const removed = Object.fromEntries(Object.keys(labels).map((key) => [key, null]));
    return client.call('updateCluster', {
      name,
      body: { labels: { ...removed, ...parseLabels(field('labels')) } },
    });
  }
  return (
    <Dialog opener="Edit labels" title={`Labels of ${name}`} verb="Save" submit={submit}>
      <LabelsField labels={labels} />
    </Dialog>
  );
}
