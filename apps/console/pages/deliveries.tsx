import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import type { Delivery } from 'rollcall/client';
import { Choice } from '../parts/fields.tsx';
import { Empty, Loaded } from '../parts/page.tsx';
import { Table } from '../parts/table.tsx';
import { Age } from '../parts/times.tsx';
import { count, Status } from '../parts/values.tsx';
import { useSession } from '../session.ts';

/** How often deliveries are polled. They are not in the log, so the watch does not report them. */
export const DELIVERY_POLL_MS = 5000;
const PAGE_SIZE = 100;
const MOST_LISTED = 1000;
const STATUSES = ['delivered', 'pending', 'failed'] as const;
const tones = { delivered: 'good', pending: 'unsure', failed: 'bad' } as const;

export function Deliveries({ name }: { name: string }): ReactNode {
  const { client } = useSession();
  const [limit, setLimit] = useState(PAGE_SIZE);
  const [status, setStatus] = useState<Delivery['status']>();
  const query = useQuery({
    queryKey: ['deliveries', name, status, limit],
    queryFn: () => client.call('listDeliveries', { name, query: { status, limit } }),
    placeholderData: keepPreviousData,
    refetchInterval: DELIVERY_POLL_MS,
  });
  return (
    <>
      <Choice
        label="Status"
        options={[['', 'Any'], ...STATUSES]}
        onChange={({ target }) => setStatus(STATUSES.find((one) => one === target.value))}
      />
      <Loaded query={query}>
        {({ deliveries }) => (
          <>
            <Table
              items={deliveries}
              keyOf={({ id, replica }) => `${id} ${replica}`}
              empty={<Empty>{status ? `None is ${status}.` : 'Nothing has been sent yet.'}</Empty>}
              columns={{
                Queued: ({ created }) => <Age time={created} />,
                Kind: ({ kind }) => kind,
                Cluster: ({ cluster }) => cluster,
                About: ({ about }) => about,
                Status: ({ status }) => <Status tone={tones[status]}>{status}</Status>,
                Attempts: ({ attempts }) => attempts,
                To: ({ replica, formerReceiver }) =>
                  formerReceiver ? 'Former receiver' : replica && `URL ${replica}`,
                Error: ({ lastError }) => lastError,
              }}
            />
            {deliveries.length === limit && (
              <p className="note">
                These are the newest {count(limit)}.{' '}
                {limit < MOST_LISTED ? (
                  <button onClick={() => setLimit(limit + PAGE_SIZE)}>
                    Show earlier deliveries
                  </button>
                ) : (
                  'Choose a status to find earlier ones.'
                )}
              </p>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
