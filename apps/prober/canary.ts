const TIMEOUT_MS = 3000;

async function reach(url: string): Promise<void> {
  const response = await fetch(url, {
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  await response.body?.cancel();
}

/** Tells a cluster's outage from the prober's own. It is asked only when a round has failed. */
export class Canary {
  readonly #urls: string[];
  #last = { started: -Infinity, answered: Promise.resolve(true) };

  constructor(urls: string[]) {
    this.#urls = urls;
  }

  /** Whether any URL answers, with any status. A check that began within `maxAgeMs` is shared. */
  answers(maxAgeMs: number): Promise<boolean> {
    const now = performance.now();
    if (now - this.#last.started > maxAgeMs) {
      const answered = Promise.any(this.#urls.map(reach)).then(
        () => true,
        () => false,
      );
      this.#last = { started: now, answered };
    }
    return this.#last.answered;
  }
}
