export { builtInChecks } from './built-in/list.ts';
export { type Check, type CheckedCluster, type Finding, unknown, type Verdict } from './check.ts';
export { customCheck } from './custom/custom-check.ts';
export { Evaluator } from './custom/evaluator.ts';
export { endOfLifeSchema, endOfLifeTable, type EndOfLifeTable, supportOf } from './end-of-life.ts';
export { Reader, type Send } from './reader.ts';
export { ReplyCache } from './reply-cache.ts';
export { digest, runCheck } from './run-check.ts';

/** What is wrong with a CEL expression, and where. Undefined if nothing is. */
export const mistakeInExpression = async (expression: string): Promise<string | undefined> =>
  (await import('./custom/expression.ts')).mistakeIn(expression);
export { agentRights, checkRights, impersonationRules, inventoryRules, RBAC } from './rights.ts';
