import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { z } from 'zod';
import { escapeControlsInLines, print } from '#terminal';
import { addAccessCommands } from './commands/access.ts';
import { addAgentCommand } from './commands/agent.ts';
import { addAlertsCommand } from './commands/alerts.ts';
import { addApplyCommand } from './commands/apply.ts';
import { addAuditCommands } from './commands/audit.ts';
import { addCheckCommands } from './commands/check.ts';
import { addClusterCommands } from './commands/cluster.ts';
import { addCompletionCommands } from './commands/completion.ts';
import { addEventCommands } from './commands/events.ts';
import { addExportCommand } from './commands/export.ts';
import { addGetCommand } from './commands/get.ts';
import { addGrantCommands } from './commands/grant.ts';
import { addKubeconfigCommand } from './commands/kubeconfig.ts';
import { addLoginCommands } from './commands/login.ts';
import { examples } from './commands/options.ts';
import { addOrgCommands } from './commands/org.ts';
import { addProbersCommand } from './commands/probers.ts';
import { addProviderCommands } from './commands/provider.ts';
import { addSilenceCommands } from './commands/silence.ts';
import { addSourceCommands } from './commands/source.ts';
import { addSubscriptionCommands } from './commands/subscription.ts';
import { addSyncCommands } from './commands/sync.ts';
import { addTokenCommands } from './commands/token.ts';
import { addUptimeCommand } from './commands/uptime.ts';
import { addVersionsCommand } from './commands/versions.ts';

const environment = `
Environment:
  ROLLCALL_URL         the server (default: that of your last login, or the one on the data folder)
  ROLLCALL_TOKEN       an API token (default: your sign-in, or that local server's root token)
  ROLLCALL_TOKEN_FILE  a file that holds the token
  ROLLCALL_DATA_DIR    the data folder (default: ~/.rollcall)`;

const { version } = z
  .object({ version: z.string() })
  .parse(createRequire(import.meta.url)('#manifest'));

/** Lets `-V` follow any command, and `--version` any that has no option of that name. */
export function answerVersionAfterCommands(parent: Command): void {
  for (const command of parent.commands) {
    const isTaken = command.options.some(({ long }) => long === '--version');
    const option = new Option(isTaken ? '-V' : '-V, --version').hideHelp();
    command
      .enablePositionalOptions()
      .addOption(option)
      .on(`option:${option.name()}`, () => {
        print(version);
        process.exit(0);
      });
    answerVersionAfterCommands(command);
  }
}

/** The `rollcall` command, with every subcommand that is a client of the REST API. */
export function createProgram(): Command {
  const program = new Command('rollcall')
    .description('Keep the roll of your Kubernetes clusters, and call it every few seconds.')
    .version(version)
    .configureOutput({ outputError: (text, write) => write(escapeControlsInLines(text)) })
    .showHelpAfterError('Add --help to see the options and examples.')
    .addHelpText('after', environment)
    .addHelpText(
      'after',
      examples(
        'demo',
        'serve',
        'cluster add prod-eu',
        'cluster list',
        'alerts',
        'get pods -A --image log4j',
      ),
    );

  program.commandsGroup('Clusters:');
  addClusterCommands(program);
  addSourceCommands(program);
  addProviderCommands(program);
  addCheckCommands(program);
  addApplyCommand(program);
  addExportCommand(program);
  addSyncCommands(program);
  program.commandsGroup('The fleet now, and over time:');
  addAlertsCommand(program);
  addGetCommand(program);
  addVersionsCommand(program);
  addUptimeCommand(program);
  addEventCommands(program);
  addAuditCommands(program);
  program.commandsGroup('Notifications:');
  addSilenceCommands(program);
  addSubscriptionCommands(program);
  program.commandsGroup('Access:');
  addLoginCommands(program);
  addKubeconfigCommand(program);
  addAccessCommands(program);
  addGrantCommands(program);
  addTokenCommands(program);
  addOrgCommands(program);
  program.commandsGroup('Running Rollcall:');
  addProbersCommand(program);
  addAgentCommand(program);
  addCompletionCommands(program);
  program.helpCommand(true);
  // Without positional options, the program would take a subcommand's --version as its own, even
  // where it is the value of another option.
  return program.enablePositionalOptions();
}
