import type { SearchTable, TableRow } from '#contract';

/** A row whose cells are in the order of the merged columns. Those after its last are missing. */
export type MergedRow = TableRow & { cluster: string };

/** Joins clusters' tables. Those of different versions can differ, so columns are matched by name. */
export class MergedTable {
  /** New ones are added at the end. */
  readonly columns: string[] = [];
  rows: MergedRow[] = [];
  hasNamespace = false;

  add({ cluster, table }: SearchTable): void {
    const { columns } = this;
    for (const name of table.columns) if (!columns.includes(name)) columns.push(name);
    const places = columns.map((name) => table.columns.indexOf(name));
    for (const { name, namespace, cells } of table.rows) {
      this.hasNamespace ||= namespace !== undefined;
      this.rows.push({ cluster, name, namespace, cells: places.map((at) => cells[at] ?? null) });
    }
  }
}
