import type { IncomingMessage, ServerResponse } from 'node:http';
import { constants } from 'node:zlib';
import compression from 'compression';
import type { GatewayRequest } from '#registry/connect';

/** The quickest levels, as kube-apiserver uses. They already take a list to about a tenth. */
const middleware = compression({
  filter: (_request, response) => response.statusCode === 200,
  level: constants.Z_BEST_SPEED,
  brotli: { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } },
}) as (request: IncomingMessage, response: ServerResponse, next: () => void) => void;

/** Whether a request reads a whole collection. Anything that may stream must not wait in a compressor. */
function isList(
  { method, resource, name, subresource, path }: GatewayRequest,
  target: string,
): boolean {
  const query = new URLSearchParams(target.replace(/^[^?]*/, ''));
  const watches = query.has('watch') || path.includes('/watch/');
  return method === 'GET' && Boolean(resource) && !name && !subresource && !watches;
}

/** Has the reply to a list compressed, after its masking, if the caller accepts that. */
export function compressList(
  request: IncomingMessage,
  response: ServerResponse,
  apiRequest: GatewayRequest,
  target: string,
): void {
  if (request.headers['accept-encoding'] && !apiRequest.upgrade && isList(apiRequest, target))
    middleware(request, response, () => {});
}
