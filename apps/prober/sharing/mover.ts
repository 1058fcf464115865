import type { Registry } from '#registry';
import { applyMoves, type Move, type Round } from '#registry/health';
import { onDemand, type Repeating } from '#runtime';

const GATHER_MS = 200;
/** A cluster's row may be locked for a moment, and its next round may be far off. */
const ATTEMPTS = 3;

type Change = Partial<Pick<Move, 'prober' | 'successor' | 'badPath' | 'ifHealthyAfter'>>;

/** The bad path that a prober's failed round shows. */
export const badPathIn = (
  { reason, message, ended }: Round,
  { id: prober, location }: { id: string; location: string },
): Move['badPath'] => ({ prober, location, reason, message, since: new Date(ended).toISOString() });

/** Changes placements in batches. A move that fails is asked for again by the cluster's next round. */
export class Mover {
  readonly #writer: Repeating;
  readonly #wanted = new Map<number, { move: Move; done: () => void; attempts: number }>();

  /** `announce` resolves once this prober's roster has the moves. */
  constructor({ db, log }: Registry, announce: () => Promise<void>) {
    this.#writer = onDemand('move clusters', log, async () => {
      const wanted = [...this.#wanted.values()];
      this.#wanted.clear();
      if (wanted.length === 0) return;
      const moved = await applyMoves(
        db,
        wanted.map(({ move }) => move),
      );
      await announce();
      for (const one of wanted) {
        const { id, ifHealthyAfter } = one.move;
        if (moved.has(id)) one.done();
        else if (++one.attempts < ATTEMPTS && !ifHealthyAfter && !this.#wanted.has(id))
          this.#wanted.set(id, one);
      }
      if (this.#wanted.size > 0) this.#writer.hurry(GATHER_MS);
    });
  }

  move(from: Move, change: Change, done: () => void = () => {}): void {
    const { id, prober, successor, badPath, revision } = from;
    this.#wanted.set(id, {
      move: { id, prober, successor, badPath, revision, ...change },
      done,
      attempts: 0,
    });
    this.#writer.hurry(GATHER_MS);
  }

  stop(): Promise<void> {
    return this.#writer.stop();
  }
}
