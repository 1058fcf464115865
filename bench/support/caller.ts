import { Pool } from 'undici';
import { defer } from '../../test/support/cleanup.ts';

/** Makes requests over kept connections, and gives the size of each reply without parsing it. */
export function callerOf(origin: string, token?: string, caData?: string, more = {}) {
  const pool = new Pool(origin, { connect: { ca: caData && Buffer.from(caData, 'base64') } });
  defer(() => pool.destroy());
  const headers = {
    ...(token && { authorization: `Bearer ${token}` }),
    'content-type': 'application/merge-patch+json',
    ...more,
  };
  return async (path: string, patch?: object) => {
    const method = patch ? 'PATCH' : 'GET';
    const { statusCode, body } = await pool.request({
      method,
      path,
      headers,
      body: JSON.stringify(patch),
    });
    let bytes = 0;
    for await (const chunk of body) bytes += chunk.length;
    if (statusCode !== 200) throw new Error(`${method} ${path} answered ${statusCode}.`);
    return bytes;
  };
}
