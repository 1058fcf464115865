import pLimit from 'p-limit';
import { nameFromContext } from '#client';
import {
  counted,
  csvPrinter,
  messageOf,
  type Output,
  printJson,
  rowPrinter,
  withSpinner,
} from '#terminal';
import type { Added } from '../onboarding/add-cluster.ts';
import type { LocalContext, LocalKubeconfig } from '../onboarding/local-kubeconfig.ts';
import { takeTurns } from '../onboarding/take-turns.ts';
import { detailOf } from './cluster-add-view.ts';

const AT_ONCE = 8;

type Outcome = Added | { result: 'failed'; error: string };

const failure = (error: unknown): Outcome => ({ result: 'failed', error: messageOf(error) });

/** Adds every context, several at a time, and reports them in the order of the file. */
export async function addAllContexts(
  kubeconfig: LocalKubeconfig,
  flags: Output & { serviceAccount?: boolean },
  addOne: (context: LocalContext) => Promise<Added>,
): Promise<void> {
  const contexts = kubeconfig.contextNames;
  const names = contexts.map(nameFromContext);
  const widest = (texts: (string | undefined)[]): number =>
    Math.max(...texts.map((text = '<none>') => text.length));
  const widths = [widest(contexts), widest(names), 'registered'.length];
  const printRows = flags.output === 'csv' ? await csvPrinter() : rowPrinter(widths);
  if (flags.output !== 'json') printRows([['CONTEXT', 'NAME', 'RESULT', 'DETAIL']]);

  const [limit, atServer] = [pLimit(AT_ONCE), takeTurns()];
  const attempts: { context: string; name?: string; outcome: Promise<Outcome> }[] = [];
  for (const [index, context] of contexts.entries()) {
    const name = names[index];
    try {
      // Adding both would make the second a rotation of the first.
      if (name && names.indexOf(name) < names.lastIndexOf(name))
        throw new Error('Several contexts give this name. Add each with a name and --context.');
      const selected = await kubeconfig.select(context);
      // Of the contexts that share a server, the first in the file is the one that is registered.
      const adding = atServer(String(selected.cluster.server), () => limit(addOne, selected));
      attempts.push({ context, name, outcome: adding.catch(failure) });
    } catch (error) {
      attempts.push({ context, name, outcome: Promise.resolve(failure(error)) });
    }
  }

  const results: ({ context: string; name?: string } & Outcome)[] = [];
  for (const { context, name, outcome: pending } of attempts) {
    const progress = `[${results.length + 1}/${contexts.length}] Contacting ${name}`;
    // A spinner would draw over a plugin's prompt to sign in.
    const outcome = await (flags.serviceAccount ? pending : withSpinner(progress, () => pending));
    results.push({ context, name, ...outcome });
    if (flags.output === 'json') continue;
    printRows([
      outcome.result === 'failed'
        ? [context, name, { text: 'failed', colour: 'red' }, outcome.error.replaceAll('\n', ' ')]
        : [context, name, { text: outcome.result, colour: 'green' }, detailOf(outcome)],
    ]);
  }
  if (flags.output === 'json') printJson({ results });
  const failed = results.filter(({ result }) => result === 'failed').length;
  if (failed > 0) throw new Error(`${failed} of ${counted(results.length, 'context')} failed.`);
}
