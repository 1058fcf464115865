import { useSyncExternalStore } from 'react';

// The route follows the # of the URL, so the server has one page and works below any path.

function subscribe(listener: () => void): () => void {
  addEventListener('hashchange', listener);
  return () => removeEventListener('hashchange', listener);
}

export function useRoute(): { path: string; query: URLSearchParams } {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  const [, path, query] = /^#?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return { path: path || '/', query: new URLSearchParams(query) };
}

export function href(path: string, query: Record<string, string | undefined> = {}): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return `#${path}${given.length > 0 ? `?${String(new URLSearchParams(given))}` : ''}`;
}

/** What an entry in the browser's history holds beside its URL. */
interface Entry {
  id?: number;
  /** The filter whose typing made the entry. */
  typed?: string;
}

export const currentEntry = (): Entry => (history.state as Entry | null) ?? {};

/** Changes the URL without a new entry in the history. */
export function replaceRoute(hash: string): void {
  history.replaceState(history.state, '', hash);
  dispatchEvent(new HashChangeEvent('hashchange'));
}

export function pushRoute(hash: string, entry: Entry = {}): void {
  history.pushState(entry, '', hash);
  dispatchEvent(new HashChangeEvent('hashchange'));
}

/** A filter that is kept in the URL. Back undoes each change or, for one that is `typed`, each run of them. */
export function useParam(key: string, { typed = false } = {}): [string, (value: string) => void] {
  const { path, query } = useRoute();
  function set(value: string): void {
    const hash = href(path, { ...Object.fromEntries(query), [key]: value });
    if (currentEntry().typed === key) replaceRoute(hash);
    else if (hash !== location.hash) pushRoute(hash, typed ? { typed: key } : {});
  }
  return [query.get(key) ?? '', set];
}
