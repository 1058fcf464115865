import { useState, type ReactNode } from 'react';
import { count } from './values.tsx';

const PAGE_SIZE = 100;
const WIDE_COLUMNS = ['Message', 'Change', 'Actions'];

interface Props<Item> {
  /** Each column's heading and cell. One that is false is left out; "Actions" has no visible heading. */
  columns: Record<string, false | ((item: Item) => ReactNode)>;
  items: Item[];
  keyOf: (item: Item) => string | number;
  empty?: ReactNode;
}

/** A table of items. On a phone each row becomes a block, with the headings beside the values. */
export function Table<Item>({ columns, items, keyOf, empty }: Props<Item>): ReactNode {
  if (items.length === 0) return empty;
  const shown = Object.entries(columns).flatMap(([heading, cell]) =>
    cell ? { heading, cell } : [],
  );
  const isCrowded = shown.length > 5 && shown.some(({ heading }) => WIDE_COLUMNS.includes(heading));
  return (
    <table className={isCrowded ? 'stacking crowded' : 'stacking'}>
      <thead>
        <tr>
          {shown.map(({ heading }) => (
            <th key={heading} scope="col" data-heading={heading}>
              <span>{heading}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr key={keyOf(item)}>
            {shown.map(({ heading, cell }) => (
              <td key={heading} data-heading={heading}>
                {cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A table that shows its first rows, and more on request. */
export function PagedTable<Item>({ items, ...table }: Props<Item>): ReactNode {
  const [shown, setShown] = useState(PAGE_SIZE);
  return (
    <>
      <Table {...table} items={items.slice(0, shown)} />
      {items.length > shown && (
        <button type="button" className="more" onClick={() => setShown(shown + PAGE_SIZE)}>
          Show more of {count(items.length)}
        </button>
      )}
    </>
  );
}
