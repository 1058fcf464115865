import type { ReactNode } from 'react';
import type { Labels, LoggedCluster } from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import { Lines } from '../parts/fields.tsx';
import type { Fields } from '../parts/form.tsx';
import { editsBetween, pairLines, pairsIn } from '../parts/typed.ts';
import { useSession } from '../session.ts';

export const LabelsField = ({ labels = {} }: { labels?: Labels }): ReactNode => (
  <Lines
    label="Labels, one key=value to a line"
    name="labels"
    rows={4}
    placeholder="env=prod"
    defaultValue={pairLines(labels)}
  />
);

export function LabelsDialog({ cluster: { name, labels } }: { cluster: LoggedCluster }): ReactNode {
  const { client } = useSession();
  const submit = (field: Fields): Promise<unknown> =>
    client.call('updateCluster', {
      name,
      body: { labels: editsBetween(labels, pairsIn(field('labels'))) },
    });
  return (
    <Dialog opener="Edit labels" title={`Labels of ${name}`} verb="Save" submit={submit}>
      <LabelsField labels={labels} />
    </Dialog>
  );
}
