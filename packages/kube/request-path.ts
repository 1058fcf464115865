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

const AMBIGUOUS = /\/\.\.?(?=[/;]|$)|\/\/|%2[ef]|[\\#\p{Cc}]/iu;

function decoded(raw: string): string | undefined {
  try {
    return decodeURIComponent(raw);
  } catch {
    return undefined;
  }
}

/**
 * Reads a path as the API server's RequestInfoFactory does. Undefined for one that a server or a
 * proxy before it could read in another way.
 */
export function parseRequestPath(raw: string): RequestPath | undefined {
  const text = decoded(raw);
  if (text === undefined || /%2f|[^!-~]/i.test(raw) || AMBIGUOUS.test(text)) return undefined;
  const path = text.replace(/(.)\/$/, '$1');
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
