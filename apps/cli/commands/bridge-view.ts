import { describeSourceOrigin, describeSyncOrigin } from '#client';
import type { PlannedImport, Source, SourceProblem, Sync, SyncTarget } from '#contract';
import { ageCell, type Cell, type Columns, print, printTable } from '#terminal';

function stateCell(state: string): Cell {
  if (/^(ok|synced|import|keep)$/.test(state)) return { text: state, colour: 'green' };
  return { text: state, colour: /fail|unreachable|remove/.test(state) ? 'red' : 'yellow' };
}

export const sourceColumns: Columns<Source> = {
  NAME: ({ name }) => name,
  KIND: ({ kind }) => kind,
  FROM: describeSourceOrigin,
  STATE: ({ status }) => stateCell(status.state),
  IMPORTED: ({ status }) => status.imported,
  PROBLEMS: ({ status }) => status.problems.length,
  AGE: ({ created }) => ageCell(created),
  MESSAGE: ({ status }) => status.message,
};

const leftOutColumns: Columns<SourceProblem> = {
  OBJECT: ({ object }) => object,
  STATE: ({ state = 'failed' }) => stateCell(state),
  PROBLEM: ({ message }) => message,
};

export const planColumns: Columns<PlannedImport> = {
  ACTION: ({ action }) => stateCell(action),
  CLUSTER: ({ cluster }) => cluster,
  OBJECT: ({ object }) => object,
  SERVER: ({ server }) => server,
  DETAIL: ({ message, labels = {}, namespaces = [] }) =>
    message ||
    [
      Object.entries(labels)
        .map((label) => label.join('='))
        .join(','),
      namespaces.length > 0 ? `bounded to ${namespaces.join(',')}` : '',
    ]
      .filter(Boolean)
      .join('; '),
};

export const syncColumns: Columns<Sync> = {
  NAME: ({ name }) => name,
  KIND: ({ resource }) => resource.kind,
  FROM: describeSyncOrigin,
  TO: ({ target }) => target.selector || '<all>',
  STATE: ({ status }) => stateCell(status.state),
  SYNCED: ({ status: { targets } }) =>
    `${targets.filter(({ state }) => state === 'synced').length}/${targets.filter(({ state }) => state !== 'left').length}`,
  AGE: ({ created }) => ageCell(created),
  MESSAGE: ({ status }) => status.message,
};

const targetColumns: Columns<SyncTarget> = {
  TARGET: ({ cluster }) => cluster,
  STATE: ({ state }) => stateCell(state),
  PENDING: ({ pending }) => pending,
  MESSAGE: ({ message }) => message,
};

const copyProblemColumns: Columns<{ cluster: string; object: string; message: string }> = {
  TARGET: ({ cluster }) => cluster,
  OBJECT: ({ object }) => object,
  PROBLEM: ({ message }) => message,
};

function printBelow<Item>(columns: Columns<Item>, items: Item[]): void {
  if (items.length === 0) return;
  print('');
  printTable(columns, items);
}

export function printSource(source: Source): void {
  printTable(sourceColumns, [source]);
  printBelow(leftOutColumns, source.status.problems);
  printBelow({ 'TO REMOVE, ONCE CONFIRMED': (name: string) => name }, source.status.held ?? []);
}

export function printSync(sync: Sync): void {
  const { targets } = sync.status;
  printTable(syncColumns, [sync]);
  printBelow(targetColumns, targets);
  printBelow(
    copyProblemColumns,
    targets.flatMap(({ cluster, problems }) => problems.map((one) => ({ ...one, cluster }))),
  );
}
