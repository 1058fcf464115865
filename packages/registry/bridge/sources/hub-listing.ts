import { ApiError, Informer, NotServed, type Send } from '#syncer';
import type { HubStrategy, Listed, Listing } from './entry.ts';

const isUnserved = ({ listed, error }: Informer): boolean => !listed && error instanceof NotServed;

const isHidden = ({ listed, error }: Informer): boolean =>
  !listed && error instanceof ApiError && error.code === 403;

/** Watches a hub's objects. It has no entries until each type of them has been listed once. */
export function hubListing(strategy: HubStrategy, client: Send, namespace: string): Listing {
  const watches = strategy.watches.map(({ optional, mayBeHidden, ...selection }) => ({
    optional,
    mayBeHidden,
    informer: new Informer({ ...selection, client, namespace: namespace || undefined }),
  }));
  const needed = (): Informer[] =>
    watches
      .filter(({ optional, informer }) => !(optional && isUnserved(informer)))
      .filter(({ mayBeHidden, informer }) => !(mayBeHidden && isHidden(informer)))
      .map(({ informer }) => informer);
  const isListed = (): boolean => needed().every(({ listed }) => listed);
  const failure = (): unknown => needed().find(({ error }) => error !== undefined)?.error;

  function state(): Listed['state'] {
    if (failure() !== undefined) return 'failed';
    return isListed() ? 'complete' : 'pending';
  }

  return {
    start(signal, onChange) {
      for (const { informer } of watches) {
        informer.subscribe(onChange, signal);
        void informer.run(signal, onChange);
        void informer.settled.then(onChange);
      }
    },
    state,
    current() {
      const lists = watches.map(({ informer }) =>
        isHidden(informer) ? undefined : [...informer.objects.values()],
      );
      const error = failure();
      return {
        entries: isListed() ? strategy.entriesOf(lists) : [],
        state: state(),
        message: error instanceof Error ? error.message : '',
      };
    },
  };
}
