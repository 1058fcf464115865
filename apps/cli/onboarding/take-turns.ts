export type InTurn = <Result>(key: string, work: () => Promise<Result>) => Promise<Result>;

/** Returns a function that runs the work of each key one at a time, in the order of the calls. */
export function takeTurns(): InTurn {
  const last = new Map<string, Promise<unknown>>();
  return (key, work) => {
    const result = (last.get(key) ?? Promise.resolve()).then(work);
    last.set(key, Promise.allSettled([result]));
    return result;
  };
}
