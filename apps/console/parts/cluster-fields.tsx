// Fields that name clusters, and check what is typed against the fleet.
import { use, useState, type ComponentProps, type ReactNode } from 'react';
import { type LoggedCluster, parseSelector } from 'rollcall/client';
import { FleetContext } from '../live-fleet.ts';
import { Field } from './fields.tsx';
import { count, counted } from './values.tsx';

const NAMES_SHOWN = 5;
const NAMES_OFFERED = 50;

type Props = ComponentProps<typeof Field> & { defaultValue?: string };

export function describeNames(clusters: { name: string }[]): string {
  const more = clusters.length - NAMES_SHOWN;
  const names = clusters.slice(0, NAMES_SHOWN).map(({ name }) => name);
  return names.join(', ') + (more > 0 ? ` and ${count(more)} more` : '');
}

function judgeSelector(text: string, clusters: LoggedCluster[]): Pick<Props, 'hint' | 'problem'> {
  if (!text) return {};
  let matches: LoggedCluster[];
  try {
    const selects = parseSelector(text);
    matches = clusters.filter(({ labels }) => selects(labels));
  } catch {
    return { hint: 'Write it like env=prod,tier in (a,b),!canary' };
  }
  if (matches.length > 0)
    return {
      hint: `It matches ${count(matches.length)} of ${counted(clusters.length, 'cluster')}: ${describeNames(matches)}.`,
    };
  const named = clusters.find(({ name }) => text.split(',').some((part) => part.trim() === name));
  return named
    ? {
        problem: `${named.name} is the name of a cluster. A selector matches labels, such as env=prod.`,
      }
    : { hint: 'It matches no cluster now.' };
}

/** A field for a label selector, which says what it matches. */
export function SelectorField(field: Props): ReactNode {
  const { clusters = [] } = use(FleetContext);
  const [text, setText] = useState(field.defaultValue ?? '');
  return (
    <Field
      placeholder="env=prod"
      {...field}
      {...judgeSelector(text.trim(), clusters)}
      onChange={({ target }) => setText(target.value)}
    />
  );
}

/** A field that offers the names of clusters. With `mustExist`, it takes no other. */
export function ClusterField({ mustExist, ...field }: Props & { mustExist?: true }): ReactNode {
  const { clusters } = use(FleetContext);
  const [text, setText] = useState(field.defaultValue ?? '');
  const typed = text.trim();
  const offered = clusters
    ?.map(({ name }) => name)
    .filter((name) => name.includes(typed.toLowerCase()));
  const isUnknown = mustExist && typed && offered && !offered.includes(typed);
  return (
    <Field
      {...field}
      suggestions={offered?.slice(0, NAMES_OFFERED) ?? []}
      problem={isUnknown ? `No cluster is named ${typed}.` : undefined}
      onChange={({ target }) => setText(target.value)}
    />
  );
}
