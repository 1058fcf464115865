import { csvOptions } from '#contract';
import { escapeControlsInLines } from './print.ts';
import { type Cell, isDetailed, type RowPrinter } from './table.ts';

function fieldOf(cell: Cell): string | number {
  const value = isDetailed(cell) ? (cell.exact ?? cell.text) : (cell ?? '');
  // Kubernetes' own columns spell a missing value so.
  if (value === '<none>') return '';
  return typeof value === 'number' ? value : escapeControlsInLines(value.replaceAll('\r\n', '\n'));
}

/** Returns a printer whose batches of rows make up one CSV file. */
export async function csvPrinter(): Promise<RowPrinter> {
  const { stringify } = await import('csv-stringify/sync');
  let { bom } = csvOptions;
  return (rows) => {
    const records = rows.map((row) => row.map(fieldOf));
    process.stdout.write(stringify(records, { ...csvOptions, bom }));
    bom &&= rows.length === 0;
  };
}
