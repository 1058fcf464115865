// CEL. This file is loaded only where an expression is saved, and in the process that runs them.
import { type ASTNode, Environment, EvaluationError } from '@marcbachmann/cel-js';

const environment = new Environment({
  enableOptionalTypes: true,
  homogeneousAggregateLiterals: false,
  limits: { maxDepth: 32, maxAstNodes: 500 },
}).registerVariable('object', 'map');

/** What an expression says of one object. Its texts quote the expression, and never the object. */
export type ObjectResult = { healthy: boolean; detail?: string } | { error: string };

function positionOf(expression: string, offset = 0): string {
  const lines = expression.slice(0, offset).split('\n');
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
}

/** RE2 has these, and JavaScript would take them for something else. */
const ONLY_IN_RE2 = /\[:\^?[a-z]+:\]|(?<!\\)(\\\\)*\\[AzpPQ]/;

function isPattern(text: string): boolean {
  try {
    return !ONLY_IN_RE2.test(new RegExp(text).source);
  } catch {
    return false;
  }
}

const isNode = (part: unknown): part is ASTNode =>
  typeof part === 'object' && part !== null && 'op' in part;

/** The patterns written in calls of `matches` that cannot work. */
function badPatterns(part: unknown): ASTNode[] {
  if (Array.isArray(part)) return part.flatMap(badPatterns);
  if (!isNode(part)) return [];
  const pattern = part.op === 'rcall' && part.args[0] === 'matches' ? part.args[2][0] : undefined;
  const isBad = pattern?.op === 'value' && !isPattern(String(pattern.args));
  return isBad ? [pattern] : badPatterns(part.args);
}

/** What is wrong with an expression, and where. Undefined if it can be run. */
export function mistakeIn(expression: string): string | undefined {
  const { error, type } = environment.check(expression);
  if (error) return `at ${positionOf(expression, error.range?.start)}: ${error.summary}`;
  const [pattern] = badPatterns(environment.parse(expression).ast);
  if (pattern)
    return `at ${positionOf(expression, pattern.start)}: this is no regular expression in JavaScript's syntax`;
  if (type === 'bool' || type === 'dyn') return undefined;
  return `at ${positionOf(expression)}: it gives ${type}, and must give true or false`;
}

/** As in Kubernetes, a whole number is an int. A Map lets any key be data, `constructor` included. */
function toCel(_key: string, value: unknown): unknown {
  if (typeof value === 'number') return Number.isSafeInteger(value) ? BigInt(value) : value;
  const isObject = typeof value === 'object' && value !== null && !Array.isArray(value);
  return isObject ? new Map(Object.entries(value)) : value;
}

function resultOfError(expression: string, error: unknown): ObjectResult {
  if (!(error instanceof EvaluationError))
    return { error: 'a function cannot take its argument, or a value is too large' };
  const { code, range } = error;
  // Kubernetes leaves out a count that is zero, so a missing field is what an outage looks like.
  if (code === 'no_such_key' || code === 'index_out_of_bounds')
    return { healthy: false, detail: `it has no ${expression.slice(range?.start, range?.end)}` };
  return { error: `${code.replaceAll('_', ' ')} at ${positionOf(expression, range?.start)}` };
}

/** Runs an expression on each object in a JSON array. Nothing here bounds its time or memory. */
export function evaluate(expression: string, objectsJson: string): ObjectResult[] {
  const run = environment.parse(expression);
  return (JSON.parse(objectsJson, toCel) as unknown[]).map((object) => {
    try {
      const healthy: unknown = run({ object });
      return typeof healthy === 'boolean'
        ? { healthy }
        : { error: 'it gives neither true nor false' };
    } catch (error) {
      return resultOfError(expression, error);
    }
  });
}
