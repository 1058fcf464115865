import { csvPrinter } from './csv.ts';
import { printJson, printNote } from './print.ts';
import { type Columns, printTable } from './table.ts';

export interface Output {
  output?: 'table' | 'wide' | 'json' | 'csv';
}

/** Prints a result as JSON if that was asked for, and else for a person. */
export function show({ output }: Output, result: unknown, forPeople: () => void): void {
  if (output === 'json') printJson(result);
  else forPeople();
}

/** The same for a result with a table, which can also be printed as CSV. */
export async function showTable<Item>(
  flags: Output,
  result: unknown,
  columns: Columns<Item>,
  items: Item[],
  forPeople = (): void => printTable(columns, items),
): Promise<void> {
  if (flags.output === 'csv') printTable(columns, items, await csvPrinter());
  else show(flags, result, forPeople);
}

/** Prints a table or, if it would have no rows, a note. */
export function printTableOrNote<Item>(columns: Columns<Item>, items: Item[], note: string): void {
  if (items.length > 0) printTable(columns, items);
  else printNote(note);
}
