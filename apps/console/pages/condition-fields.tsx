import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { conditionTypes, customCheckType } from 'rollcall/client';
import { Check } from '../parts/fields.tsx';
import type { Fields } from '../parts/form.tsx';
import { namesIn } from '../parts/typed.ts';
import { useSession } from '../session.ts';

/** A box for each type of condition, the org's checks included. */
export function ConditionBoxes({ ticked = [] }: { ticked?: string[] }): ReactNode {
  const { client } = useSession();
  const { data } = useQuery({ queryKey: ['checks'], queryFn: () => client.call('listChecks', {}) });
  const custom = data?.checks.map(({ name }) => customCheckType(name)) ?? [];
  return (
    <div className="boxes">
      {[...new Set([...conditionTypes, ...ticked, ...custom])].map((type) => (
        <Check
          key={type}
          label={type}
          name="condition"
          value={type}
          defaultChecked={ticked.includes(type)}
        />
      ))}
    </div>
  );
}

export const conditionsIn = (field: Fields): string[] => namesIn(field('condition'), '\n');
