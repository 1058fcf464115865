import { useQuery } from '@tanstack/react-query';
import { use, type ReactNode } from 'react';
import {
  builtInCheckTypes,
  conditionOf,
  type ConditionStatus,
  type CustomCheck,
  customCheckType,
  describeResource,
} from 'rollcall/client';
import { FleetContext } from '../live-fleet.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Empty, Loaded, Page, Section } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { count, Status } from '../parts/values.tsx';
import { href } from '../route.ts';
import { useHasRole, useSession } from '../session.ts';
import { CheckDialog } from './check-dialog.tsx';

/** The columns that say how many clusters pass a check, fail it, or have no verdict. */
function useCountColumns<Item>(
  typeOf: (item: Item) => string,
): Record<string, (item: Item) => ReactNode> {
  const { clusters } = use(FleetContext);
  const having = (item: Item, status: ConditionStatus): number | null =>
    clusters?.filter((cluster) => conditionOf(cluster, typeOf(item))?.status === status).length ??
    null;
  function failing(item: Item): ReactNode {
    const failed = having(item, 'False');
    if (!failed) return count(failed);
    return (
      <a
        href={href('/', { failing: typeOf(item) })}
        aria-label={`${failed} failing ${typeOf(item)}`}
      >
        <Status tone="bad">{count(failed)}</Status>
      </a>
    );
  }
  return {
    Passing: (item) => count(having(item, 'True')),
    Failing: failing,
    Unknown: (item) => count(having(item, 'Unknown')),
  };
}

function Controls({ check }: { check: CustomCheck }): ReactNode {
  const { client } = useSession();
  const { name } = check;
  return (
    <div className="actions">
      <CheckDialog check={check} />
      <Dialog
        opener="Remove"
        look="danger"
        title={`Remove ${name}?`}
        verb="Remove check"
        submit={() => client.call('removeCheck', { name })}
      >
        <p>Its condition leaves every cluster, and its alerts resolve.</p>
      </Dialog>
    </div>
  );
}

export function ChecksPage(): ReactNode {
  const { client } = useSession();
  const isAdmin = useHasRole('admin');
  const query = useQuery({ queryKey: ['checks'], queryFn: () => client.call('listChecks', {}) });
  const builtInCounts = useCountColumns((type: string) => type);
  const customCounts = useCountColumns(({ name }: CustomCheck) => customCheckType(name));
  return (
    <Page title="Checks">
      <Section title="Built in">
        <Table
          items={[...builtInCheckTypes]}
          keyOf={(type) => type}
          columns={{ Condition: (type) => <strong>{type}</strong>, ...builtInCounts }}
        />
      </Section>
      <Section title="Defined by this org" actions={isAdmin && <CheckDialog />}>
        <Loaded query={query}>
          {({ checks }) => (
            <Table
              items={checks}
              keyOf={({ uid }) => uid}
              empty={
                <Empty>
                  None yet. A check can watch any object, such as your ingress controller.
                </Empty>
              }
              columns={{
                Condition: ({ name }) => <strong>{customCheckType(name)}</strong>,
                Reads: ({ resource }) => describeResource(resource),
                'Healthy when': ({ healthy }) =>
                  healthy ? <code>{healthy}</code> : 'Its status says so',
                Clusters: ({ selector }) => selector || 'All',
                Severity: ({ severity }) => severity,
                ...customCounts,
                Actions: isAdmin && ((check) => <Controls check={check} />),
              }}
            />
          )}
        </Loaded>
      </Section>
    </Page>
  );
}
