import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import { KubeconfigRefused } from './kubeconfig-refused.ts';

const MAX_URL_LENGTH = 2048;
const PROXY_SCHEMES = ['http:', 'https:', 'socks5:'];

function isHostName(name: string): boolean {
  return name.length <= 253 && /^([\w-]{1,63}\.)*[\w-]{1,63}\.?$/.test(name);
}

function parseUrl(text: string): URL | undefined {
  if (text.length > MAX_URL_LENGTH || /[\s\p{Cc}]/u.test(text) || !URL.canParse(text)) {
    return undefined;
  }
  const url = new URL(text);
  const hasHost = url.hostname.startsWith('[') || isHostName(url.hostname);
  return hasHost && url.port !== '0' ? url : undefined;
}

/** An https URL in lower case, with no default port and no trailing slash. */
export function canonicalServer(text: string): string {
  const hasScheme = /^[a-z][a-z\d+.-]*:\/\//i.test(text);
  const url = parseUrl(hasScheme ? text : `https://${text}`);
  // An "@" past the host means that a password with a slash in it was read as host and path.
  if (!url || /@/.test(url.pathname + url.search + url.hash)) {
    throw new KubeconfigRefused(
      'The server is missing or is not a URL. Write it like https://k8s.example.com:6443.',
    );
  }
  const corrected = `https://${url.host}${url.pathname.replace(/\/+$/, '')}`;
  const refuse = (cause: string) => new KubeconfigRefused(`The server ${cause}. Use ${corrected}`);
  if (url.username || url.password) throw refuse('URL holds a user or password');
  if (!hasScheme) throw refuse('has no scheme');
  if (url.protocol !== 'https:') throw refuse('must be reached over https');
  if (url.search || url.hash) throw refuse('URL has a query or fragment');
  return corrected;
}

export function canonicalProxyUrl(text: string): string {
  const url = parseUrl(text);
  if (!url || !PROXY_SCHEMES.includes(url.protocol)) {
    throw new KubeconfigRefused(
      'The proxy URL must be http, https or socks5. Write it like http://proxy.example.com:3128.',
    );
  }
  const login = url.username || url.password ? `${url.username}:${url.password}@` : '';
  return `${url.protocol}//${login}${url.host.toLowerCase()}`;
}

export function canonicalServerName(text: string): string {
  if (isIP(text)) return text.toLowerCase();
  const name = /[/:?#\\]/.test(text) ? '' : domainToASCII(text.slice(0, MAX_URL_LENGTH));
  if (isHostName(name)) return name;
  throw new KubeconfigRefused(
    "The TLS server name must be a host name from the cluster's certificate, with no scheme or port.",
  );
}
