import type { ReactNode } from 'react';
import { builtInCheckTypes, isCheckType, type LoggedCluster } from 'rollcall/client';
import { useAction } from '../parts/action.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Check } from '../parts/fields.tsx';
import type { Fields } from '../parts/form.tsx';
import { describeError } from '../parts/refusal.ts';
import { Status } from '../parts/values.tsx';
import { useSession } from '../session.ts';

/** Runs a cluster's checks now, and chooses which of them run. */
export function CheckControls({ cluster }: { cluster: LoggedCluster }): ReactNode {
  const { client } = useSession();
  const { name, conditions, skipChecks = [] } = cluster;
  const refresh = useAction(() => client.call('refreshCluster', { name }));
  const present = conditions.map(({ type }) => type).filter(isCheckType);
  const types = [...new Set([...builtInCheckTypes, ...present, ...skipChecks])];

  /** The list is replaced whole, so the boxes that were changed are applied to the latest one. */
  async function submit(field: Fields, opened: Fields): Promise<void> {
    const latest = await client.call('getCluster', { name });
    const changed = types.filter((type) => field(type) !== opened(type));
    const kept = (latest.skipChecks ?? []).filter((type) => !changed.includes(type));
    await client.call('updateCluster', {
      name,
      headers: { 'If-Match': `"${latest.revision}"` },
      body: { skipChecks: [...kept, ...changed.filter((type) => !field(type))] },
    });
  }
  return (
    <>
      <span role="status">
        {refresh.error && <Status tone="bad">{describeError(refresh.error)}</Status>}
      </span>
      <button onClick={() => refresh.run()}>{refresh.isPending ? 'Checking…' : 'Check now'}</button>
      <Dialog
        opener="Choose checks"
        title={`Checks that run on ${name}`}
        verb="Save"
        submit={submit}
      >
        {types.map((type) => (
          <Check key={type} label={type} name={type} defaultChecked={!skipChecks.includes(type)} />
        ))}
      </Dialog>
    </>
  );
}
