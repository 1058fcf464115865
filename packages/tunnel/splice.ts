import type { Duplex } from 'node:stream';

function passOn(from: Duplex, to: Duplex): void {
  from.pipe(to);
  from.on('close', () => {
    if (!from.readableEnded || to.writableFinished) return void to.destroy();
    // Its peer may read nothing more until what it is writing has been taken.
    to.on('finish', () => to.destroy())
      .unpipe(from)
      .resume();
  });
}

/**
 * Joins two connections, each of which must have an error listener. When one closes, so does the
 * other. After an orderly end it first writes what it still holds, which `pipeline` would drop.
 */
export function splice(one: Duplex, other: Duplex): void {
  passOn(one, other);
  passOn(other, one);
  if (one.destroyed || other.destroyed) for (const end of [one, other]) end.destroy();
}
