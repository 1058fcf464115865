import type { ReactNode } from 'react';
import type { Labels, LoggedCluster } from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import { editsBetween, refuseConflicts } from '../parts/edits.ts';
import { Lines } from '../parts/fields.tsx';
import type { Fields } from '../parts/form.tsx';
import { pairLines, pairsIn } from '../parts/typed.ts';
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
  async function submit(field: Fields): Promise<unknown> {
    const body = { labels: editsBetween(labels, pairsIn(field('labels'))) };
    refuseConflicts(body, { labels }, await client.call('getCluster', { name }));
    return client.call('updateCluster', { name, body });
  }
  return (
    <Dialog opener="Edit labels" title={`Labels of ${name}`} verb="Save" submit={submit}>
      <LabelsField labels={labels} />
    </Dialog>
  );
}
