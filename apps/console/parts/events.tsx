import { useInfiniteQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import {
  describeActor,
  describeEvent,
  shortSilenceId,
  type RequestOf,
  type RollcallEvent,
} from 'rollcall/client';
import { href } from '../route.ts';
import { useSession } from '../session.ts';
import { Empty, Loaded } from './page.tsx';
import { inConsoleWords } from './refusal.ts';
import { Table } from './table.tsx';
import { fullTime } from './times.tsx';
import { ClusterLink, Status, stateColours } from './values.tsx';

const PAGE_SIZE = 50;

function changeOf(event: RollcallEvent): ReactNode {
  const text = inConsoleWords(describeEvent(event));
  if (event.type === 'SilenceCreated' || event.type === 'SilenceDeleted') {
    const silence = shortSilenceId(event.data);
    const [before, ...after] = text.split(silence);
    return (
      <span>
        {before}
        <a href={href('/audit', { silence })} title="The creation and the end of this silence">
          {silence}
        </a>
        {after.join(silence)}
      </span>
    );
  }
  return event.type === 'ClusterConditionChanged' ? (
    <Status tone={stateColours[event.data.status]}>{text}</Status>
  ) : (
    text
  );
}

function clusterOf(event: RollcallEvent): ReactNode {
  const isSilence = event.type === 'SilenceCreated' || event.type === 'SilenceDeleted';
  const name = isSilence ? event.data.cluster : 'cluster' in event && event.cluster;
  return name && <ClusterLink name={name} />;
}

/** The events that match, newest first. A cluster's include the silences that name it. */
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
      client.call('listEvents', {
        query: {
          ...filter,
          withSilences: filter?.cluster ? 'true' : undefined,
          before,
          order: 'desc',
          limit: PAGE_SIZE,
        },
      }),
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
              Cluster: !ofOneCluster && clusterOf,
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
