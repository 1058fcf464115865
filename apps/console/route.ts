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

/** Changes the URL without a new entry in the history. */
export function replaceRoute(hash: string): void {
  history.replaceState(null, '', hash);
  dispatchEvent(new HashChangeEvent('hashchange'));
}

/** A filter that is kept in the URL. */
export function useParam(key: string): [string, (value: string) => void] {
  const { path, query } = useRoute();
  return [
    query.get(key) ?? '',
    (value) => replaceRoute(href(path, { ...Object.fromEntries(query), [key]: value })),
  ];
}
