import type { IncomingMessage, ServerResponse } from 'node:http';
import type { SecretMask } from '#kube/core';

/** More than this in one turn of the event loop is written at once. */
const BATCH_BYTES = 60_000;

/**
 * Passes a reply on, no faster than it is read. An API server writes a list in pieces of 2 KB, which
 * each cost as much as a large one, so all that arrives in one turn goes on as one.
 */
export function passBody(reply: IncomingMessage, response: ServerResponse, mask: SecretMask): void {
  const pieces: Buffer[] = [];
  let bytes = 0;
  // The head waits for what came with it, and no longer: a watch may be quiet for minutes.
  let later: NodeJS.Immediate | undefined = setImmediate(flush);

  function takeBatch(): Buffer {
    clearImmediate(later);
    later = undefined;
    bytes = 0;
    return mask.push(Buffer.concat(pieces.splice(0)));
  }
  function flush(): void {
    const batch = takeBatch();
    if (batch.length === 0) response.flushHeaders();
    else if (!response.write(batch)) reply.pause();
  }

  response.on('drain', () => reply.resume());
  reply
    .on('data', (piece: Buffer) => {
      pieces.push(piece);
      if ((bytes += piece.length) > BATCH_BYTES) flush();
      else later ??= setImmediate(flush);
    })
    .on('end', () => {
      response.cork();
      response.write(takeBatch());
      response.end(mask.end());
    });
}
