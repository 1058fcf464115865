import { posix } from 'node:path';

/** What a path of the Kubernetes API addresses. Without `resource` it is no resource's. */
export interface RequestPath {
  /** Decoded, with no slash at its end. */
  path: string;
  group?: string;
  namespace?: string;
  resource?: string;
  name?: string;
  subresource?: string;
}

/** No object's name can put these in a path. */
const AMBIGUOUS = /\/\.\.?(?=\/|$)|\/\/|%2[ef]/i;
/** An object's name may hold these, as `CORP\admins` does. No other part of a path may. */
const ONLY_IN_NAME = /(^|\/)\.\.?;|[\\#\p{Cc}]/u;

function decoded(raw: string): string | undefined {
  try {
    return decodeURIComponent(raw);
  } catch {
    return undefined;
  }
}

/** Reads a decoded path as the API server's RequestInfoFactory does. */
function read(text: string): RequestPath {
  const path = text.replace(/(.)\/$/s, '$1');
  const [, prefix, ...parts] = path.split('/');
  const group = prefix === 'apis' ? parts.shift() : '';
  parts.shift();
  if ((prefix !== 'api' && prefix !== 'apis') || parts.length === 0) return { path };

  const legacyVerb = parts[0] === 'watch' || parts[0] === 'proxy' ? parts.shift() : undefined;
  const namespace = parts[0] === 'namespaces' ? parts[1] : undefined;
  if (namespace && parts[2] && parts[2] !== 'status' && parts[2] !== 'finalize') parts.splice(0, 2);
  const [resource = '', name, subresource] = parts;
  return {
    path,
    group,
    namespace,
    resource,
    name,
    subresource: legacyVerb === 'proxy' ? 'proxy' : subresource,
  };
}

/** Reads a path as the API server does. Undefined for one that is not written plainly. */
export function parseRequestPath(raw: string): RequestPath | undefined {
  const text = decoded(raw);
  if (text === undefined || /%2f|[^!-~]/i.test(raw) || AMBIGUOUS.test(text)) return undefined;
  const parsed = read(text);
  const stray =
    ONLY_IN_NAME.test(text) &&
    text.split('/').some((segment) => segment !== parsed.name && ONLY_IN_NAME.test(segment));
  return stray ? undefined : parsed;
}

/** What some proxies do to a decoded path, and Kubernetes does not. */
const LIBERTIES: ((path: string) => string)[] = [
  (path) => decoded(path) ?? path,
  (path) => path.replace(/[?#\p{Cc}].*/su, ''),
  (path) => path.replaceAll('\\', '/'),
  (path) => path.replace(/;[^/]*/g, ''),
];

/**
 * What else a parsed path could address behind a proxy that takes some of those liberties, such as
 * `secrets` for `secrets;x`. An ordinary path has no other reading.
 */
export function otherReadings(path: string): RequestPath[] {
  if (!/[%?#\\;\p{Cc}]/u.test(path)) return [];
  const paths = new Set([path]);
  for (const alter of LIBERTIES) for (const known of [...paths]) paths.add(alter(known));
  paths.delete(path);
  return [...paths].map((other) => read(posix.normalize(other)));
}
