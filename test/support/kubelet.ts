import { once } from 'node:events';
import { createServer } from 'node:https';
import { constants, deflateRawSync } from 'node:zlib';
import { createCa } from './certificates.ts';
import { defer } from './cleanup.ts';

const [SYN_STREAM, SYN_REPLY, PING, FIN] = [1, 2, 6, 1];
const CONTROL = 0x8003_0000;
const ZLIB_HEADER = Buffer.from([0x78, 0x01]);
const NO_HEADERS = deflateRawSync(Buffer.alloc(4), { finishFlush: constants.Z_SYNC_FLUSH });

function frame(first: number, flags: number, ...parts: Buffer[]) {
  const [head, payload] = [Buffer.alloc(8), Buffer.concat(parts)];
  head.writeUInt32BE(first);
  head.writeUInt32BE(flags * 2 ** 24 + payload.length, 4);
  return Buffer.concat([head, payload]);
}

/**
 * As much SPDY/3.1 as `exec -i -- cat` and a forwarded echo port need. Clients open their streams in
 * one order, with ids 1, 3, 5: error, stdin and stdout for exec, and error and data for a port.
 */
function echo(socket, isExec: boolean) {
  let [unread, replies] = [Buffer.alloc(0), 0];
  function take(first: number, flags: number, payload: Buffer) {
    if (first === CONTROL + PING) socket.write(frame(first, 0, payload));
    if (first === CONTROL + SYN_STREAM) {
      const headers = replies++ === 0 ? [ZLIB_HEADER, NO_HEADERS] : [NO_HEADERS];
      socket.write(frame(CONTROL + SYN_REPLY, 0, payload.subarray(0, 4), ...headers));
    }
    if (first >= CONTROL || first % 4 !== 3) return;
    if (payload.length > 0) socket.write(frame(isExec ? 5 : first, 0, payload));
    if (flags !== FIN) return;
    for (const id of isExec ? [5, 7, 1] : [first, first - 2]) socket.write(frame(id, FIN));
  }
  socket.on('data', (chunk) => {
    unread = Buffer.concat([unread, chunk]);
    while (unread.length >= 8 && unread.length >= 8 + unread.readUIntBE(5, 3)) {
      const end = 8 + unread.readUIntBE(5, 3);
      take(unread.readUInt32BE(), unread[4], unread.subarray(8, end));
      unread = unread.subarray(end);
    }
  });
}

/** A pod `web` in `shop`, on a node whose kubelet serves a log, runs `cat`, and echoes on any port. */
export async function startPod(kubernetes) {
  const pair = await (await createCa()).issue({ commonName: 'kubelet', hosts: ['127.0.0.1'] });
  const kubelet = createServer(pair, ({ url }, response) => response.end(`one\ntwo ${url}\n`));
  kubelet.on('upgrade', ({ url }, socket) => {
    socket.on('error', () => {}).on('end', () => socket.destroy());
    const isExec = url.startsWith('/exec/');
    if (isExec && !url.includes('command=cat'))
      return socket.end('HTTP/1.1 400 Bad Request\r\nContent-Length: 13\r\n\r\nno shell here');
    const protocol = isExec ? 'v4.channel.k8s.io' : 'portforward.k8s.io';
    socket.write(
      'HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n' +
        `X-Stream-Protocol-Version: ${protocol}\r\n\r\n`,
    );
    echo(socket, isExec);
  });
  await once(kubelet.listen(0, '127.0.0.1'), 'listening');
  defer(() => kubelet.close().closeAllConnections());
  await kubernetes.api('POST', '/api/v1/nodes', {
    metadata: { name: 'worker' },
    status: {
      addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
      daemonEndpoints: { kubeletEndpoint: { Port: kubelet.address().port } },
    },
  });
  const pods = '/api/v1/namespaces/shop/pods';
  await kubernetes.api('POST', pods, {
    metadata: { name: 'web' },
    spec: { nodeName: 'worker', containers: [{ name: 'web', image: 'web' }] },
  });
  await kubernetes.api('PATCH', `${pods}/web/status`, { status: { phase: 'Running' } });
}
