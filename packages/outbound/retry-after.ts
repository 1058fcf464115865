/** The wait that a Retry-After header asks for, as seconds or as a date. Undefined for none. */
export function retryAfterMs(header: unknown): number | undefined {
  const text = String(header).trim();
  const wait = /^\d+$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return wait > 0 ? wait : undefined;
}
