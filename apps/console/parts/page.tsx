import { Fragment, type ReactNode } from 'react';
import { describeError } from './refusal.ts';

interface Titled {
  title: string;
  /** What stands next to the title. */
  beside?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export const Page = ({ title, beside, actions, children }: Titled): ReactNode => (
  <>
    <title>{`${title} · Rollcall`}</title>
    <div className="heading">
      <h1>{title}</h1>
      {beside}
      <div className="actions">{actions}</div>
    </div>
    {children}
  </>
);

export const Section = ({ title, actions, children }: Omit<Titled, 'beside'>): ReactNode => (
  <section className="card" aria-label={title}>
    <div className="heading">
      <h2>{title}</h2>
      <div className="actions">{actions}</div>
    </div>
    {children}
  </section>
);

export const Problem = ({ error }: { error?: unknown }): ReactNode =>
  Boolean(error) && (
    <p className="problem" role="alert">
      {describeError(error)}
    </p>
  );

export const Empty = ({
  children,
  command,
}: {
  children: ReactNode;
  command?: string;
}): ReactNode => (
  <div className="empty">
    <p>{children}</p>
    {command && <code>{command}</code>}
  </div>
);

interface LoadedProps<Data> {
  query: { data: Data | undefined; error?: Error | null; failureReason?: Error | null };
  children: (data: Data) => ReactNode;
}

/** A query's data once it is there, and its failure if it has one, also while it is tried again. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>): ReactNode {
  const { data, failureReason } = query;
  const error = query.error ?? (failureReason && `${describeError(failureReason)} Trying again.`);
  return (
    <>
      <Problem error={error} />
      {data === undefined ? !error && <Empty>Loading…</Empty> : children(data)}
    </>
  );
}

/** A list of names and values. An entry with no value is left out. */
export const Facts = ({ facts }: { facts: Record<string, ReactNode> }): ReactNode => (
  <dl>
    {Object.entries(facts).map(
      ([name, value]) =>
        value && (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ),
    )}
  </dl>
);
