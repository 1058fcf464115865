import { Argument, type Command } from 'commander';
import { print } from '#terminal';
import { connect } from '../connect.ts';

const scripts: Record<string, string> = {
  bash: `_rollcall() {
  COMPREPLY=($(rollcall complete -- "\${COMP_WORDS[@]:1:$COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _rollcall rollcall`,
  zsh: `_rollcall() {
  local found=($(rollcall complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null))
  compadd -a found || _files
}
compdef _rollcall rollcall`,
  fish: `complete -c rollcall -a '(set -l begun (commandline -ct); rollcall complete -- (commandline -opc)[2..] "$begun" 2>/dev/null)'`,
};

const LOOKUP_MS = 2000;

async function clusterNames(): Promise<string[]> {
  const request = { signal: AbortSignal.timeout(LOOKUP_MS) };
  return (await (await connect()).call('listClusters', request)).clusters.map(({ name }) => name);
}

/** The words that may follow `words`. With none, the shell offers file names. */
async function candidates(
  program: Command,
  words: string[],
  prefix: string,
): Promise<readonly string[]> {
  let command = program;
  for (const word of words) {
    command =
      command.commands.find((one) => [one.name(), ...one.aliases()].includes(word)) ?? command;
  }
  const help = command.createHelp();
  const options = help.visibleOptions(command);
  const awaitingValue = options.find(
    ({ long, short, required }) => required && [long, short].includes(words.at(-1) ?? ''),
  );
  if (awaitingValue)
    return awaitingValue.long === '--cluster' ? clusterNames() : (awaitingValue.argChoices ?? []);
  if (prefix.startsWith('-')) return options.flatMap(({ long }) => long ?? []);
  const [argument] = command.registeredArguments;
  if (argument && command.parent?.name() === 'cluster') return clusterNames();
  return argument?.argChoices ?? help.visibleCommands(command).map((one) => one.name());
}

export function addCompletionCommands(program: Command): void {
  program
    .command('completion')
    .description('print a script that completes commands, options and the names of clusters')
    .addArgument(new Argument('<shell>').choices(Object.keys(scripts)))
    .addHelpText(
      'after',
      '\nExamples:\n  source <(rollcall completion bash)\n  rollcall completion fish | source',
    )
    .action((shell: string) => scripts[shell]?.split('\n').forEach(print));

  program
    .command('complete', { hidden: true })
    .argument('[words...]')
    .action(async (words: string[]) => {
      const prefix = words.pop() ?? '';
      // The shell splits and expands what it is given, so it is given only plain words.
      const plain = (await candidates(program, words, prefix)).filter((word) =>
        /^[\w-]+$/.test(word),
      );
      for (const word of plain) if (word.startsWith(prefix)) print(word);
    });
}
