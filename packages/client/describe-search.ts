import { NOT_SERVED, type SearchError, type SearchLine, type SearchProgress } from '#contract';

const counted = (count: number): string =>
  `${count.toLocaleString('en')} ${count === 1 ? 'cluster' : 'clusters'}`;

/** Keeps count of a search's lines, and says how far its result can be trusted. */
export class SearchTally {
  progress: SearchProgress = {
    asked: 0,
    finished: 0,
    outOfReach: 0,
    limited: 0,
    namespaced: false,
  };
  found = 0;
  /** The clusters that failed. Those that only lack the type of resource are not among them. */
  readonly failures: SearchError[] = [];
  #notServed = 0;
  #answered = 0;

  add(line: SearchLine): void {
    if ('object' in line) this.found += 1;
    else if ('table' in line) this.found += line.table.rows.length;
    else if ('progress' in line) this.progress = line.progress;
    else if ('done' in line) this.#answered = line.done.answered;
    else if (!('error' in line)) return;
    else if (line.error.startsWith(NOT_SERVED)) this.#notServed += 1;
    else this.failures.push(line);
  }

  /** Why nothing could be searched, once the search is done. Undefined if something could. */
  refusal(resource: string): string | undefined {
    const { asked, outOfReach } = this.progress;
    if (asked === 0) {
      return outOfReach > 0
        ? `Nothing was searched. You have no gateway access to the ${counted(outOfReach)} that you asked about.`
        : 'Nothing was searched, since no cluster matches.';
    }
    if (this.#notServed < asked) return undefined;
    if (resource === 'all')
      return '"all" is a category. Search for one resource at a time, such as pods.';
    return `No cluster has a resource type "${resource}". Check its spelling.`;
  }

  /** Says that the result is incomplete, once the search is done. Undefined if it is whole. */
  get warning(): string | undefined {
    const { asked } = this.progress;
    if (this.#answered === asked) return undefined;
    return `${this.failures.length.toLocaleString('en')} of ${counted(asked)} did not answer, so the result is incomplete.`;
  }

  /** What was left out for another reason than a failure. */
  notes(resource: string): string[] {
    const { outOfReach, limited } = this.progress;
    return [
      this.#notServed > 0 &&
        `The type "${resource}" does not exist in ${counted(this.#notServed)}.`,
      outOfReach > 0 && `Left out: ${counted(outOfReach)} outside your rights.`,
      limited > 0 && `In ${counted(limited)}, only the namespaces open to you were searched.`,
    ].filter((note) => note !== false);
  }
}
