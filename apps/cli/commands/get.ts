import { type Command, Option } from 'commander';
import { type SearchOptions, SearchTally } from '#client';
import { parseInput, searchQuerySchema } from '#contract';
import { counted, printNote, withSpinner } from '#terminal';
import { connect } from '../connect.ts';
import { type Format, searchPrinter } from './get-view.ts';
import { examples, outputOption } from './options.ts';

const INCOMPLETE_EXIT_CODE = 2;

interface Flags {
  clusters?: string;
  namespace?: string;
  allNamespaces?: boolean;
  selector?: string;
  fieldSelector?: string;
  image?: string;
  timeout?: string;
  output?: Format;
}

function queryOf(typed: string, givenName: string | undefined, flags: Flags): SearchOptions {
  const [resource, ...path] = typed.split('/');
  if (path.length > 0 && givenName !== undefined)
    throw new Error('Give RESOURCE NAME or RESOURCE/NAME, not both.');
  const { shape } = searchQuerySchema;
  const { namespace = flags.allNamespaces ? undefined : 'default', output } = flags;
  const wantsObjects = output === 'json' || output === 'yaml';
  return {
    resource: parseInput(shape.resource, resource, 'resource'),
    name: parseInput(shape.name, path.length > 0 ? path.join('/') : givenName, 'name'),
    selector: parseInput(shape.selector, flags.clusters, '--clusters'),
    namespace: parseInput(shape.namespace, namespace, '--namespace'),
    labelSelector: parseInput(shape.labelSelector, flags.selector, '--selector'),
    fieldSelector: parseInput(shape.fieldSelector, flags.fieldSelector, '--field-selector'),
    image: parseInput(shape.image, flags.image, '--image'),
    timeout: parseInput(shape.timeout, flags.timeout, '--timeout'),
    columns: wantsObjects ? undefined : output === 'wide' || output === 'csv' ? 'wide' : 'default',
  };
}

/** Says what the result lacks, and sets the exit code. */
function conclude(tally: SearchTally, { resource, name }: SearchOptions, flags: Flags): void {
  const refusal = tally.refusal(resource);
  if (refusal) throw new Error(refusal);
  const { found, failures, warning, progress } = tally;
  for (const note of tally.notes(resource)) printNote(note);
  const answered = progress.asked - failures.length;
  if (found === 0 && answered > 0)
    printNote(`Nothing found in the ${counted(answered, 'cluster')} that answered.`);
  if (progress.namespaced && !flags.allNamespaces && !flags.namespace)
    printNote('Only the namespace "default" was searched. Add -A for all, or -n for another.');
  if (warning) {
    printNote(warning);
    process.exitCode = INCOMPLETE_EXIT_CODE;
  } else if (name && found === 0) process.exitCode = 1;
}

async function get(resource: string, name: string | undefined, flags: Flags): Promise<void> {
  const query = queryOf(resource, name, flags);
  const client = await connect();
  const printer = await searchPrinter(flags.output ?? 'table', flags.allNamespaces ?? false);
  const tally = new SearchTally();
  // A reader such as `head` has left, so the rest of the fleet need not be asked.
  process.stdout.on('error', () =>
    process.exit(tally.failures.length > 0 ? INCOMPLETE_EXIT_CODE : 0),
  );
  try {
    await withSpinner('Searching', async (update) => {
      for await (const line of client.search(query)) {
        const { length: failed } = tally.failures;
        tally.add(line);
        printer.add(line);
        const failure = tally.failures[failed];
        if (failure) printNote(`${failure.cluster}: ${failure.error}`);
        if ('progress' in line)
          update(`Searched ${line.progress.finished} of ${line.progress.asked} clusters`);
      }
    });
  } finally {
    printer.end?.();
  }
  conclude(tally, query, flags);
}

export function addGetCommand(program: Command): void {
  program
    .command('get')
    .description('list objects across clusters, live; exits 2 if a cluster did not answer')
    .argument(
      '<resource>',
      "by any of kubectl's names, such as pods, deploy or certificates.cert-manager.io",
    )
    .argument('[name]')
    .option('--clusters <selector>', 'only clusters with these labels (default: all)')
    .option('-n, --namespace <name>', 'the namespace to search (default: "default")')
    .addOption(
      new Option('-A, --all-namespaces', 'search every namespace that you may read').conflicts(
        'namespace',
      ),
    )
    .option('-l, --selector <selector>', 'only objects with these labels')
    .option('--field-selector <selector>', 'only objects with these fields, as in kubectl')
    .option('--image <text>', 'only objects with an image whose name or digest holds this text')
    .option('--timeout <duration>', 'how long to wait for each reply of a cluster (default: 10s)')
    .addOption(outputOption('wide', 'csv', 'yaml', 'name'))
    .addHelpText(
      'after',
      examples(
        'get pods -A --image log4j',
        'get pods -A --clusters env=prod --field-selector status.phase=Failed',
        'get deploy coredns -n kube-system -o wide',
        'get nodes -o csv > nodes.csv',
      ),
    )
    .action(get);
}
