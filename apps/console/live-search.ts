import { useEffect, useRef, useState } from 'react';
import { type RollcallClient, type SearchOptions, MergedTable, SearchTally } from 'rollcall/client';

/** Results beyond these are counted, but not kept. */
const MAX_RESULTS = 10_000;
const REDRAW_MS = 200;

export interface LiveSearch {
  state: 'running' | 'stopped' | 'done';
  table: MergedTable;
  tally: SearchTally;
  /** Why it was refused or cut off. */
  error?: Error;
}

const starting = (): LiveSearch => ({
  state: 'running',
  table: new MergedTable(),
  tally: new SearchTally(),
});

/** Runs a search for as long as the component is shown. Also returns a function that stops it. */
export function useLiveSearch(
  client: RollcallClient,
  query: SearchOptions,
): [LiveSearch, () => void] {
  const [shown, setShown] = useState(starting);
  const controller = useRef<AbortController>(undefined);

  useEffect(() => {
    const own = (controller.current = new AbortController());
    const search = starting();
    const redraw = (): void => void (controller.current === own && setShown({ ...search }));
    const timer = setInterval(redraw, REDRAW_MS);
    async function run(): Promise<void> {
      try {
        for await (const line of client.search({ ...query, signal: own.signal })) {
          search.tally.add(line);
          if ('table' in line && search.table.rows.length < MAX_RESULTS) search.table.add(line);
        }
        search.state = 'done';
      } catch (error) {
        search.state = 'stopped';
        if (!own.signal.aborted && error instanceof Error) search.error = error;
      }
      clearInterval(timer);
      redraw();
    }
    void run();
    return () => own.abort();
  }, [client, query]);

  return [shown, () => controller.current?.abort()];
}
