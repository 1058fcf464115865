import { styleText } from 'node:util';
import stringWidth from 'string-width';
import { escapeControls } from './print.ts';

export type Colour = 'green' | 'red' | 'yellow';

/**
 * One cell of a table. A missing value is shown as `<none>`, so that columns can be split at
 * spaces.
 */
export type Cell =
  | string
  | number
  | null
  | undefined
  | { text: string; colour?: Colour; /** What CSV holds in place of the text. */ exact?: string };

/** Each column's heading, and how to get its cell from an item. */
export type Columns<Item> = Record<string, (item: Item) => Cell>;

export type RowPrinter = (rows: Cell[][]) => void;

const GAP = 3;

export const isDetailed = (cell: Cell): cell is Extract<Cell, object> =>
  typeof cell === 'object' && cell !== null;

/** Escaping and measuring are slow, and plain ASCII needs neither. */
const PLAIN = /^[ -~]*$/;

/** A cell's text as it is printed, and how many columns of the terminal it takes. */
function measure(cell: Cell): { text: string; width: number } {
  const raw = isDetailed(cell) ? cell.text : String(cell ?? '<none>');
  const isPlain = PLAIN.test(raw);
  const text = isPlain ? raw : escapeControls(raw);
  return {
    text:
      isDetailed(cell) && cell.colour && process.stdout.isTTY ? styleText(cell.colour, text) : text,
    width: isPlain ? text.length : stringWidth(text),
  };
}

/** Returns a printer whose columns stay aligned from one batch of rows to the next. */
export function rowPrinter(leastWidths: number[] = []): RowPrinter {
  const widths = [...leastWidths];
  return (rows) => {
    const measured = rows.map((row) => row.map(measure));
    for (const row of measured)
      row.forEach(({ width }, column) => (widths[column] = Math.max(widths[column] ?? 0, width)));
    const lines = measured.map((row) =>
      row.reduce(
        (line, { text, width }, column) =>
          line +
          text +
          (column === row.length - 1 ? '' : ' '.repeat((widths[column] ?? 0) - width + GAP)),
        '',
      ),
    );
    process.stdout.write(lines.map((line) => `${line.trimEnd()}\n`).join(''));
  };
}

export const printRows = (rows: Cell[][]): void => rowPrinter()(rows);

export const rowOf = <Item>(columns: Columns<Item>, item: Item): Cell[] =>
  Object.values(columns).map((cellOf) => cellOf(item));

export function printTable<Item>(columns: Columns<Item>, items: Item[], print = printRows): void {
  print([Object.keys(columns), ...items.map((item) => rowOf(columns, item))]);
}
