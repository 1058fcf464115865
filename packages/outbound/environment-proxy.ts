import { endpointOf } from './dial.ts';
import { isListed } from './host-list.ts';

const LOOPBACK = ['127.0.0.0/8', '::1'];

/** The proxy through which kubectl would reach a server, by HTTPS_PROXY and NO_PROXY. */
export function environmentProxy(server: string, env: NodeJS.ProcessEnv): string | undefined {
  const proxy = env.HTTPS_PROXY || env.https_proxy;
  const url = URL.parse(server);
  if (!proxy || url?.protocol !== 'https:') return undefined;
  const bypass = (env.NO_PROXY || env.no_proxy || '').split(',').map((entry) => entry.trim());
  if (url.hostname === 'localhost' || isListed([...LOOPBACK, ...bypass], endpointOf(url))) {
    return undefined;
  }
  const proxyUrl = proxy.includes('://') ? proxy : `http://${proxy}`;
  if (URL.canParse(proxyUrl)) return proxyUrl;
  throw new Error('HTTPS_PROXY must be a URL, such as http://proxy.example.com:3128.');
}
