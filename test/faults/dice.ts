import { createHash } from 'node:crypto';

/** Random choices that a seed repeats. Each actor has its own, so timing does not mix them. */
export function diceOf(seed: string) {
  let throws = 0;
  const below = (limit: number) =>
    createHash('sha256').update(`${seed}:${throws++}`).digest().readUInt32BE() % limit;
  return {
    between: (least: number, most: number) => least + below(most - least + 1),
    pick: <Item>(items: Item[]) => items[below(items.length)],
    shuffle: <Item>(items: Item[]) =>
      items
        .map((item) => ({ item, place: below(2 ** 32) }))
        .sort((one, other) => one.place - other.place)
        .map(({ item }) => item),
  };
}
