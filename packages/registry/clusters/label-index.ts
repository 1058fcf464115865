import { type RawBuilder, sql } from 'kysely';
import { parseRequirements, type Requirement } from '#contract';

/** Each is a join, and the time to plan a query grows quickly with its joins. */
const MOST_REQUIREMENTS = 4;

const allowsAbsence = ({ meets }: Requirement): boolean => meets({});

function inSql(org: string, cursor: string, requirement: Requirement): RawBuilder<boolean> {
  const { key, values, meets } = requirement;
  const excludes = allowsAbsence(requirement);
  // A comparison names a value that does not meet it. Only its key is looked up.
  const namesValues =
    values.length > 0 && values.every((value) => meets({ [key]: value }) !== excludes);
  const found = sql<boolean>`exists (
    select from cluster_labels as label
    where label.org = ${org} and label.name = clusters.name and label.name > ${cursor} and key = ${key}
      ${namesValues ? sql`and value in (${sql.join(values)})` : sql``})`;
  return excludes ? sql`not ${found}` : found;
}

/** Holds for each row of `clusters` after a name that a selector matches, and for few others. */
export function maySelect(org: string, cursor: string, selector: string): RawBuilder<boolean> {
  const conditions = parseRequirements(selector)
    .sort((one, other) => Number(allowsAbsence(one)) - Number(allowsAbsence(other)))
    .slice(0, MOST_REQUIREMENTS)
    .map((requirement) => inSql(org, cursor, requirement));
  return sql`${sql.join([sql`true`, ...conditions], sql` and `)}`;
}
