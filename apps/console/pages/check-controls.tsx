import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { builtInCheckTypes, isCheckType, type LoggedCluster } from 'rollcall/client';
import { Dialog } from '../parts/dialog.tsx';
import type { Fields } from '../parts/fields.tsx';
import { Status } from '../parts/values.tsx';
import { useSession } from '../session.ts';

/** Runs a cluster's checks now, and chooses which of them run. */
export function CheckControls({ cluster }: { cluster: LoggedCluster }): ReactNode {
  const { client } = useSession();
  const { name, conditions, skipChecks = [] } = cluster;
  const refresh = useMutation({ mutationFn: () => client.call('refreshCluster', { name }) });
  const present = conditions.map(({ type }) => type).filter(isCheckType);
  const types = [...new Set([...builtInCheckTypes, ...present, ...skipChecks])];
  const submit = (field: Fields): Promise<unknown> =>
    client.call('updateCluster', {
      name,
      body: { skipChecks: types.filter((type) => !field(type)) },
    });
  return (
    <>
      <span role="status">
        {refresh.error && <Status tone="bad">{refresh.error.message}</Status>}
      </span>
      <button onClick={() => refresh.isPending || refresh.mutate()}>
        {refresh.isPending ? 'Checking…' : 'Check now'}
      </button>
      <Dialog
        opener="Choose checks"
        title={`Checks that run on ${name}`}
        verb="Save"
        submit={submit}
      >
        {types.map((type) => (
          <label key={type} className="check">
            <input type="checkbox" name={type} defaultChecked={!skipChecks.includes(type)} />
            {type}
          </label>
        ))}
      </Dialog>
    </>
  );
}
