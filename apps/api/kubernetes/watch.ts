import type { Request, Response } from 'express';
import { RollcallError } from '#contract';
import type { Principal } from '#registry/access';
import { openWatch } from '#registry/audit';
import {
  changesIn,
  checkRecent,
  type ClusterState,
  type StateChange,
  streamStates,
} from '#registry/clusters';
import type { ApiContext } from '../context.ts';
import type { Stream } from '../replies.ts';
import { lifetime } from '../stream.ts';
import { type Kind, typeOf } from './kinds.ts';
import type { Matches, Query } from './query.ts';
import { statusOf } from './status.ts';
import type { View } from './view.ts';

const BOOKMARK_MS = 30_000;
/**
 * The time allowed between a list and its watch. A watch that starts this soon after a change with
 * no event may have listed before it, so it must list again.
 */
const LIST_TO_WATCH_MS = 5000;
const CHANGED_WITHOUT_EVENT = 'Conditions changed while the database took no writes. List again.';
const INITIAL_EVENTS_END = { 'k8s.io/initial-events-end': 'true' };

export interface ReadRequest {
  principal: Principal;
  kind: Kind;
  query: Query;
  matches: Matches;
  view: View;
}

const line = (type: string, object: object): string => `${JSON.stringify({ type, object })}\n`;

/**
 * The watch event for a change. An object that enters the selection is ADDED, and one that leaves
 * it is DELETED.
 */
function lineOf({ position, before, after }: StateChange, { matches, view }: ReadRequest): string {
  const seen = (state?: ClusterState): state is ClusterState =>
    state !== undefined && matches(state);
  if (seen(after)) return line(seen(before) ? 'MODIFIED' : 'ADDED', view.one(after));
  return seen(before) ? line('DELETED', view.one({ ...before, position })) : '';
}

export async function serveWatch(
  { registry, recheck, stopping }: ApiContext,
  read: ReadRequest,
  request: Request,
  response: Response,
  stream: Stream,
): Promise<void> {
  const { principal, kind, query, matches, view } = read;
  const { org } = principal;
  const expiresInMs = (principal.expires?.getTime() ?? Infinity) - registry.clock.now();
  const outdated = new AbortController();
  const expire = (): void => outdated.abort();
  response.on('close', registry.unrecorded.onChange(org, expire));
  const signal = AbortSignal.any([
    outdated.signal,
    lifetime(response, stopping, Math.min(expiresInMs, (query.timeoutSeconds || Infinity) * 1000)),
  ]);
  const initial = query.sendInitialEvents ?? !query.resourceVersion;
  if (!initial && registry.unrecorded.changedWithin(org, LIST_TO_WATCH_MS)) expire();

  let position = 0;
  const bookmark = (annotations?: object): string =>
    query.allowWatchBookmarks
      ? line('BOOKMARK', {
          ...typeOf(kind),
          metadata: { resourceVersion: String(position), annotations },
        })
      : '';
  let timer: NodeJS.Timeout | undefined;
  response.setHeader('Content-Type', 'application/json').setHeader('X-Accel-Buffering', 'no');
  try {
    const after = initial ? undefined : query.resourceVersion || undefined;
    const watch = await openWatch(registry, org, () => recheck(request), { after }, signal);
    position = watch.start;
    checkRecent(position, watch.head);
    response.flushHeaders();
    if (initial) {
      const listed = { position, matches, withCa: kind.withCa };
      for await (const states of streamStates(registry, org, listed))
        await stream.send(states.map((state) => line('ADDED', view.one(state))).join(''));
    }
    if (query.sendInitialEvents) await stream.send(bookmark(INITIAL_EVENTS_END));

    timer = setInterval(() => stream.offer(bookmark()), BOOKMARK_MS);
    for await (const page of watch.pages) {
      if (page.some(({ type }) => type === 'BackupRestored')) {
        throw new RollcallError('position_gone', 'A backup was restored. List again.');
      }
      const lines = (await changesIn(registry, org, page))
        .map((change) => lineOf(change, read))
        .join('');
      position = page.at(-1)?.position ?? position;
      await stream.send(lines || bookmark());
    }
  } catch (error) {
    // Clients look for an expired watch in the stream, not in its status.
    if (error instanceof RollcallError && error.code === 'position_gone') {
      response.write(line('ERROR', statusOf(410, error.message)));
    } else if (outdated.signal.aborted) {
      response.write(line('ERROR', statusOf(410, CHANGED_WITHOUT_EVENT)));
    } else if (!signal.aborted) throw error;
  } finally {
    clearInterval(timer);
  }
  response.end();
}
