// The child process of an Evaluator. It answers each Evaluation with an Answer.
import { Script, createContext } from 'node:vm';
import type { Answer, Evaluation } from './evaluator.ts';
import { evaluate } from './expression.ts';

// The script is only a way to interrupt the work. No user's text is ever run as JavaScript.
const script = new Script('work()');
const context = createContext();

process.on('message', ({ expression, objectsJson, limitMs }: Evaluation) => {
  context.work = () => evaluate(expression, objectsJson);
  const started = performance.now();
  let results: Answer['results'];
  try {
    results = script.runInContext(context, { timeout: limitMs }) as Answer['results'];
  } catch {
    results = null;
  }
  process.send?.({ results, tookMs: performance.now() - started } satisfies Answer);
});
process.on('disconnect', () => process.exit());
