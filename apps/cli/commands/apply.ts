import type { Command } from 'commander';
import { describeDifference, describeValue } from '#client';
import {
  type Colour,
  counted,
  messageOf,
  type Output,
  print,
  printRows,
  show,
  withSpinner,
} from '#terminal';
import { connect } from '../connect.ts';
import { mapConcurrently, type Change } from '../fleet/change.ts';
import { examples, outputOption } from './options.ts';

interface ApplyFlags extends Output {
  file: string;
  dryRun?: boolean;
  prune?: boolean;
  keepGoing?: boolean;
  exitCode?: boolean;
}

const DRIFT_EXIT_CODE = 2;

const outcomeStyles: Record<Change['action'], { sign: string; done: string; colour?: Colour }> = {
  create: { sign: '+', done: 'created', colour: 'green' },
  update: { sign: '~', done: 'updated', colour: 'yellow' },
  remove: { sign: '-', done: 'removed', colour: 'red' },
  none: { sign: ' ', done: 'unchanged' },
};

/**
 * Commits the changes. Clusters come first, since a source or a sync may read from a new one.
 * Removals come last, and only if all else worked, since one may be the old name of a new entry.
 */
async function commitAll(changes: Change[], progress: (text: string) => void): Promise<Change[]> {
  let done = 0;
  async function commit(change: Change): Promise<Change> {
    try {
      const note = await change.commit?.();
      return typeof note === 'string' ? { ...change, note } : change;
    } catch (error) {
      return { ...change, error: messageOf(error) };
    } finally {
      progress(`Applied ${++done} of ${changes.length}`);
    }
  }
  const removals = changes.filter(({ action }) => action === 'remove');
  const others = changes.filter(({ action }) => action !== 'remove');
  const outcomes = [
    ...(await mapConcurrently(
      others.filter(({ kind }) => kind === 'cluster'),
      commit,
    )),
    ...(await mapConcurrently(
      others.filter(({ kind }) => kind !== 'cluster'),
      commit,
    )),
  ];
  return outcomes.concat(
    outcomes.some(({ error }) => error)
      ? removals.map((change) => ({ ...change, error: 'Kept, because another change failed.' }))
      : await mapConcurrently(removals, commit),
  );
}

function printOutcomes(outcomes: Change[], dryRun: boolean): void {
  for (const { kind, name, action, differences, error, note } of outcomes) {
    const { sign, done, colour } = outcomeStyles[action];
    if (error) {
      printRows([[{ text: `! ${kind} ${name} was not ${done}: ${error}`, colour: 'red' }]]);
    } else if (colour) {
      printRows([[{ text: `${sign} ${kind} ${name}`, colour }]]);
      for (const each of differences) {
        const added = `${each.field}: ${describeValue(each.to)}`;
        print(`    ${action === 'create' ? added : describeDifference(each)}`);
      }
      if (note) print(`    ${note}`);
    }
  }
  const totals = Object.entries(outcomeStyles).map(
    ([action, { done }]) =>
      `${outcomes.filter((outcome) => outcome.action === action && !outcome.error).length} ${done}`,
  );
  print(`${totals.join(', ')}${dryRun ? ' (dry run: nothing was changed)' : ''}`);
}

async function apply(flags: ApplyFlags): Promise<void> {
  const { file, dryRun = false, prune = false, keepGoing = false } = flags;
  const { readFleet } = await import('../fleet/read-fleet.ts');
  const plan = await readFleet(file);
  const client = await connect();
  const outcomes = await withSpinner('Checking', async (progress) => {
    const caller = await client.call('whoami', {});
    const changes = await plan(client, { prune, keepGoing, caller, progress });
    const toCommit = dryRun ? changes.map((change) => ({ ...change, commit: undefined })) : changes;
    return commitAll(toCommit, progress);
  });
  show(flags, { dryRun, changes: outcomes }, () => printOutcomes(outcomes, dryRun));

  const failed = outcomes.filter(({ error }) => error).length;
  if (failed > 0)
    throw new Error(`${counted(failed, 'change')} failed. It is safe to apply again.`);
  if (flags.exitCode && outcomes.some(({ action }) => action !== 'none'))
    process.exitCode = DRIFT_EXIT_CODE;
}

export function addApplyCommand(program: Command): void {
  program
    .command('apply')
    .description('make the registry match a fleet file')
    .requiredOption('-f, --file <file>', 'the fleet file, or - for standard input')
    .option('--dry-run', 'run every check and show the difference, changing nothing')
    .option('--prune', "remove what the file's sections do not list, within your scope")
    .option('--keep-going', 'apply the other entries if the server refuses some')
    .option('--exit-code', 'exit with 2 if the registry differed from the file')
    .addOption(outputOption())
    .addHelpText(
      'after',
      `
A fleet file:
  clusters:
    - name: prod-eu
      kubeconfig: { file: prod-eu.yaml }
      labels: { env: prod }`,
    )
    .addHelpText(
      'after',
      examples(
        'apply -f fleet.yaml --dry-run',
        'apply -f fleet.yaml --prune',
        'apply -f fleet.yaml --prune --dry-run --exit-code # drift, for CI',
      ),
    )
    .action(apply);
}
