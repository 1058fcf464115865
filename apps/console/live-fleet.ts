import { createContext, useEffect, useState } from 'react';
import {
  followFleet,
  RollcallError,
  type LoggedCluster,
  type RollcallClient,
} from 'rollcall/client';

export interface LiveFleet {
  /** Undefined until the first list has come. */
  clusters?: LoggedCluster[];
  /** Since when the stream has been lost, while it is. */
  lostSince?: Date;
}

export const FleetContext = createContext<LiveFleet>({});

const REDRAW_MS = 100;
const REFETCH_MS = 1000;
const RESTART_MS = 2000;

/** Any number of calls make one run, after a delay. */
function batchUpdates(run: () => void, delayMs: number): () => void {
  let timer: number | undefined;
  return () => {
    timer ??= window.setTimeout(() => {
      timer = undefined;
      run();
    }, delayMs);
  };
}

/** One list, kept current by one watch. `onEvents` is told of a burst once. */
export function useLiveFleet(
  client: RollcallClient,
  onEvents: () => void,
  onRefused: (error: Error) => void,
): LiveFleet {
  const [clusters, setClusters] = useState<LoggedCluster[]>();
  const [lostSince, setLostSince] = useState<Date>();

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    const onRetry = (): void => setLostSince((since) => since ?? new Date());
    let current: ReadonlyMap<string, LoggedCluster> = new Map();
    const redraw = (): void => setClusters([...current.values()]);
    const [redrawSoon, refetchSoon] = [
      batchUpdates(redraw, REDRAW_MS),
      batchUpdates(onEvents, REFETCH_MS),
    ];

    async function follow(): Promise<void> {
      const options = { signal, onRetry, onAlive: () => setLostSince(undefined) };
      for await (const { fleet, event } of followFleet(client, options)) {
        current = fleet;
        (event ? redrawSoon : redraw)();
        if (event) refetchSoon();
      }
    }
    function start(): void {
      follow().catch((error: unknown) => {
        if (error instanceof RollcallError && error.code === 'unauthenticated')
          return onRefused(error);
        onRetry();
        setTimeout(start, RESTART_MS);
      });
    }
    start();
    return () => stop.abort();
  }, [client, onEvents, onRefused]);

  return { clusters, lostSince };
}
