import { styleText } from 'node:util';
import stringWidth from 'string-width';
import { escapeControls } from './print.ts';

export type Colour = 'green' | 'red' | 'yellow';

/**
 * One cell of a table. A missing value is shown as `<none>`, so that columns can be split at
 * spaces.
 */
export type Cell = string | number | null | undefined | { text: string; colour: Colour };

/** Each column's heading, and how to get its cell from an item. */
export type Columns<Item> = Record<string, (item: Item) => Cell>;

const GAP = 3;

const isColoured = (cell: Cell): cell is Extract<Cell, object> =>
  typeof cell === 'object' && cell !== null;

const textOf = (cell: Cell): string =>
  escapeControls(isColoured(cell) ? cell.text : String(cell ?? '<none>'));

// Measuring is slow, and plain ASCII needs none.
const widthOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : stringWidth(text));

/** Returns a printer whose columns stay aligned from one batch of rows to the next. */
export function rowPrinter(leastWidths: number[] = []): (rows: Cell[][]) => void {
  const widths = [...leastWidths];
  const format = (cell: Cell, column: number, row: Cell[]): string => {
    const text = textOf(cell);
    const padding = column === row.length - 1 ? 0 : (widths[column] ?? 0) - widthOf(text) + GAP;
    const painted = isColoured(cell) && process.stdout.isTTY ? styleText(cell.colour, text) : text;
    return painted + ' '.repeat(padding);
  };
  return (rows) => {
    for (const row of rows) {
      row.forEach((cell, column) => {
        widths[column] = Math.max(widths[column] ?? 0, widthOf(textOf(cell)));
      });
    }
    process.stdout.write(rows.map((row) => `${row.map(format).join('').trimEnd()}\n`).join(''));
  };
}

export const printRows = (rows: Cell[][]): void => rowPrinter()(rows);

export const rowOf = <Item>(columns: Columns<Item>, item: Item): Cell[] =>
  Object.values(columns).map((cellOf) => cellOf(item));

export function printTable<Item>(columns: Columns<Item>, items: Item[]): void {
  printRows([Object.keys(columns), ...items.map((item) => rowOf(columns, item))]);
}
