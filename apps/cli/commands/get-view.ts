import { MergedTable } from '#client';
import type { SearchLine, SearchTable } from '#contract';
import { type Cell, csvPrinter, print, rowPrinter } from '#terminal';

export type Format = 'table' | 'wide' | 'csv' | 'json' | 'yaml' | 'name';

/** Prints a search's lines as they come. `end` prints whatever still waits. */
export interface SearchPrinter {
  add: (line: SearchLine) => void;
  end?: () => void;
}

/** Rows are printed in batches, so that most columns have their width from the start. */
const BATCH_MS = 200;

const headingsOf = ({ columns }: MergedTable, showsNamespace: boolean): string[] => [
  'CLUSTER',
  ...(showsNamespace ? ['NAMESPACE'] : []),
  ...(columns.length > 0 ? columns : ['Name']).map((name) => name.toUpperCase()),
];

/** Removes the table's rows, and returns their cells. */
function takeRows(table: MergedTable, showsNamespace: boolean): Cell[][] {
  return table.rows.splice(0).map(({ cluster, namespace, cells }) => {
    while (cells.length < table.columns.length) cells.push(null);
    return showsNamespace ? [cluster, namespace, ...cells] : [cluster, ...cells];
  });
}

/** Prints the headings again if a cluster brings a new column. */
function tablePrinter(acrossNamespaces: boolean): SearchPrinter {
  const [table, printRows] = [new MergedTable(), rowPrinter()];
  let timer: NodeJS.Timeout | undefined;
  let printedColumns = 0;
  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    if (table.rows.length === 0) return;
    const showsNamespace = acrossNamespaces && table.hasNamespace;
    const [headings, rows] = [headingsOf(table, showsNamespace), takeRows(table, showsNamespace)];
    printRows(headings.length > printedColumns ? [headings, ...rows] : rows);
    printedColumns = headings.length;
  }
  return {
    add(line) {
      if (!('table' in line)) return;
      table.add(line);
      timer ??= setTimeout(flush, BATCH_MS);
    },
    end: flush,
  };
}

/** A CSV file has one row of headings, so it is written once all columns are known. */
async function filePrinter(acrossNamespaces: boolean): Promise<SearchPrinter> {
  const [table, printRows] = [new MergedTable(), await csvPrinter()];
  let isAnswered = false;
  return {
    add(line) {
      if ('table' in line) table.add(line);
      isAnswered ||= 'table' in line || ('done' in line && line.done.answered > 0);
    },
    end() {
      const showsNamespace = acrossNamespaces && table.hasNamespace;
      if (isAnswered)
        printRows([headingsOf(table, showsNamespace), ...takeRows(table, showsNamespace)]);
    },
  };
}

/** As kubectl's `-o name`, after the cluster and, across namespaces, the namespace. */
function printNames({ cluster, table }: SearchTable, acrossNamespaces: boolean): void {
  const type = [table.kind.toLowerCase(), ...table.apiVersion.split('/').slice(0, -1)].join('.');
  for (const { name, namespace } of table.rows)
    print([cluster, acrossNamespaces && namespace, `${type}/${name}`].filter(Boolean).join(' '));
}

/** Prints the API's lines, without progress and, as kubectl does, without managedFields. */
const documentPrinter = (printDocument: (line: SearchLine) => void): SearchPrinter => ({
  add(line) {
    if ('object' in line) delete line.object.metadata.managedFields;
    if (!('progress' in line)) printDocument(line);
  },
});

export async function searchPrinter(
  format: Format,
  acrossNamespaces: boolean,
): Promise<SearchPrinter> {
  switch (format) {
    case 'json':
      return documentPrinter((line) => print(JSON.stringify(line)));
    case 'yaml': {
      const { toYamlLines } = await import('../yaml-lines.ts');
      // Kubernetes' tools read YAML 1.1, where "no" must be quoted.
      return documentPrinter((line) => ['---', ...toYamlLines(line, '1.1')].forEach(print));
    }
    case 'name':
      return { add: (line) => 'table' in line && printNames(line, acrossNamespaces) };
    case 'csv':
      return filePrinter(acrossNamespaces);
    default:
      return tablePrinter(acrossNamespaces);
  }
}
