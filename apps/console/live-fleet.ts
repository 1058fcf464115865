import { createContext, useEffect, useState } from 'react';
import {
  followFleet,
  RollcallError,
  type LoggedCluster,
  type RollcallClient,
} from 'rollcall/client';
import { refetchAfterEvents } from './queries.ts';
import { endSession, refreshCaller } from './sign-in-state.ts';

export interface LiveFleet {
  /** The org's clusters. Undefined until the first list arrives. */
  clusters?: LoggedCluster[];
  /** When the watch lost its connection. Undefined while it is connected. */
  lostSince?: Date;
}

export const FleetContext = createContext<LiveFleet>({});

const REDRAW_MS = 100;
const REFETCH_MS = 1000;
const RESTART_MS = 2000;

/** Returns a function that schedules `run` after a delay. Calls during the delay share that run. */
function batchUpdates(run: () => void, delayMs: number): () => void {
  let timer: number | undefined;
  return () => {
    timer ??= window.setTimeout(() => {
      timer = undefined;
      run();
    }, delayMs);
  };
}

/**
 * Lists the clusters and keeps them current with one watch. Everything else that the page has read
 * is read again once for each burst of events.
 */
export function useLiveFleet(client: RollcallClient): LiveFleet {
  const [clusters, setClusters] = useState<LoggedCluster[]>();
  const [lostSince, setLostSince] = useState<Date>();

  useEffect(() => {
    const stop = new AbortController();
    const { signal } = stop;
    const onRetry = (): void => setLostSince((since) => since ?? new Date());
    let current: ReadonlyMap<string, LoggedCluster> = new Map();
    const redraw = (): void => setClusters([...current.values()]);
    const redrawSoon = batchUpdates(redraw, REDRAW_MS);
    let onlyOfClusters = true;
    const refetchSoon = batchUpdates(() => {
      refetchAfterEvents({ onlyOfClusters });
      void refreshCaller();
      onlyOfClusters = true;
    }, REFETCH_MS);

    async function follow(): Promise<void> {
      const options = { signal, onRetry, onAlive: () => setLostSince(undefined) };
      for await (const { fleet, event } of followFleet(client, options)) {
        current = fleet;
        if (event) {
          onlyOfClusters &&= 'cluster' in event;
          redrawSoon();
          refetchSoon();
        } else {
          redraw();
        }
      }
    }
    function start(): void {
      follow().catch((error: unknown) => {
        if (signal.aborted) return;
        if (error instanceof RollcallError && error.code === 'unauthenticated')
          return endSession(error);
        onRetry();
        setTimeout(start, RESTART_MS);
      });
    }
    start();
    return () => stop.abort();
  }, [client]);

  return { clusters, lostSince };
}
