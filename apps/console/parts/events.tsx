import { useInfiniteQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { describeActor, describeEvent, type RequestOf, type RollcallEvent } from 'rollcall/client';
import { href } from '../route.ts';
import { useSession } from '../session.ts';
import { Empty, Loaded } from './page.tsx';
import { Table } from './table.tsx';
import { ClusterLink, fullTime, Status, stateColours } from './values.tsx';

const PAGE_SIZE = 50;

function changeOf(event: RollcallEvent): ReactNode {
  const text = describeEvent(event);
  return event.type === 'ClusterConditionChanged' ? (
    <Status tone={stateColours[event.data.status]}>{text}</Status>
  ) : (
    text
  );
}

/** The events that match, newest first. */
export function Events({
  filter,
  ofOneCluster,
}: {
  filter: RequestOf<'listEvents'>['query'];
  ofOneCluster?: true;
}): ReactNode {
  const { client } = useSession();
  const query = useInfiniteQuery({
    queryKey: ['events', filter],
    initialPageParam: Number.MAX_SAFE_INTEGER,
    queryFn: ({ pageParam: before }) =>
      client.call('listEvents', { query: { ...filter, before, order: 'desc', limit: PAGE_SIZE } }),
    getNextPageParam: ({ next }) => next,
  });
  return (
    <Loaded query={query}>
      {({ pages }) => (
        <>
          <Table
            items={pages.flatMap(({ events }) => events)}
            keyOf={({ position }) => position}
            empty={<Empty>No events match.</Empty>}
            columns={{
              Position: ({ position }) => (
                <a
                  href={href('/', { asOf: String(position) })}
                  title="The fleet as it stood after this event"
                >
                  {position}
                </a>
              ),
              Time: ({ time }) => <time dateTime={time}>{fullTime(time)}</time>,
              Event: ({ type }) => type,
              Cluster:
                !ofOneCluster &&
                ((event) => 'cluster' in event && <ClusterLink name={event.cluster} />),
              Actor: describeActor,
              Change: changeOf,
            }}
          />
          {query.hasNextPage && (
            <button className="more" onClick={() => void query.fetchNextPage()}>
              Show earlier events
            </button>
          )}
        </>
      )}
    </Loaded>
  );
}
