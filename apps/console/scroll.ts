import { useLayoutEffect, useRef } from 'react';
import { currentEntry, useRoute } from './route.ts';

/** How long a page that was returned to may take to grow to its old height. */
const SETTLE_MS = 2000;
const USER_INPUTS = ['wheel', 'touchstart', 'pointerdown', 'keydown'];

/** How far each entry of the history was scrolled. The browser's own memory acts before the page is drawn. */
const positions = new Map<number | undefined, number>();
history.scrollRestoration = 'manual';
addEventListener('scroll', () => positions.set(currentEntry().id, scrollY), { passive: true });

/** Scrolls to a position, and again as the page grows, until the user takes over. Returns a function that ends it. */
function restore(position: number): () => void {
  const observer = new ResizeObserver(() => scrollTo(0, position));
  const timer = setTimeout(stop, SETTLE_MS);
  function stop(): void {
    observer.disconnect();
    clearTimeout(timer);
    for (const input of USER_INPUTS) removeEventListener(input, stop);
  }
  for (const input of USER_INPUTS) addEventListener(input, stop, { passive: true });
  observer.observe(document.body);
  return stop;
}

/** Opens a new page at its top, and one that Back or Forward returns to where it was left. */
export function useScrollMemory(): void {
  const { path, query } = useRoute();
  const filters = String(query);
  const shown = useRef<{ path?: string; id?: number }>({});
  useLayoutEffect(() => {
    const before = shown.current;
    const { id = Math.random(), ...entry } = currentEntry();
    history.replaceState({ ...entry, id }, '');
    shown.current = { path, id };
    const position = positions.get(id);
    if (position !== undefined) return id === before.id ? undefined : restore(position);
    if (path !== before.path) scrollTo(0, 0);
    positions.set(id, scrollY);
    return undefined;
  }, [path, filters]);
}
