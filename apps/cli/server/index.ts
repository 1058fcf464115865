import { type Command, Option } from 'commander';
import {
  readSettings,
  type SettingDefinition,
  settingDefinitions,
  type Settings,
} from '#runtime/settings';
import type { Output } from '#terminal';
import { examples, outputOption } from '../commands/options.ts';

const storageSettings = ['dataDir', 'databaseUrl', 'sealKeys'];

const flagOf = (key: string): string =>
  `--${key.replace(/[A-Z]/g, (upper) => `-${upper.toLowerCase()}`)}`;

function withSettings(command: Command, keys = Object.keys(settingDefinitions)): Command {
  for (const [key, setting] of Object.entries<SettingDefinition>(settingDefinitions)) {
    if (!keys.includes(key)) continue;
    const source = setting.default
      ? `${setting.variable}, default ${setting.default}`
      : setting.variable;
    command.addOption(new Option(`${flagOf(key)} <value>`, `${setting.about} (${source})`));
    if (setting.secret) {
      command.addOption(
        new Option(
          `${flagOf(key)}-file <path>`,
          `The same, from a file (${setting.variable}_FILE)`,
        ),
      );
    }
  }
  return command;
}

const settingsOf = (command: Command): Settings => readSettings(command.opts(), process.env);

/**
 * Adds serve, demo and admin. They load the server's code only when they run, so that client
 * commands start quickly.
 */
export function addServerCommands(program: Command): void {
  withSettings(program.command('serve'))
    .description('run the registry')
    .addHelpText('after', examples('serve', 'serve --roles prober --port 7481'))
    .action(async (_options, command: Command) => {
      const settings = settingsOf(command);
      await (await import('#server/serve-command')).serveCommand(settings);
    });

  program
    .command('demo')
    .description('run a throwaway registry with simulated clusters that fail and recover')
    .option('--port <port>', 'the HTTP port; 0 picks a free one', '0')
    .action(async ({ port }: { port: string }) => (await import('#server/demo/demo')).demo(port));

  const admin = program
    .command('admin')
    .description("work on the database directly, with the server's settings")
    .addHelpText('after', examples('admin keys', 'admin reseal', 'admin rebuild --org default'));
  type Admin = typeof import('#server/admin');
  type Options = Output & { org?: string; forget?: string };
  const add = (name: string, description: string, task: keyof Admin): Command =>
    withSettings(admin.command(name), storageSettings)
      .description(description)
      .addOption(task === 'keys' || task === 'rebuild' ? outputOption('csv') : outputOption())
      .action(async (options: Options, command: Command) => {
        const settings = settingsOf(command);
        await (await import('#server/admin'))[task](settings, options);
      });

  add('keys', 'show which seal keys are in use', 'keys').option(
    '--forget <id>',
    'destroy the secrets under a key that is lost for good',
  );
  add('reseal', 'wrap every secret under the first key', 'reseal');
  add('rebuild', 'rebuild the read models from the log', 'rebuild').option(
    '--org <name>',
    'only this org',
  );
  add('verify', "check each log's chain, and the columns that queries read", 'verify').option(
    '--org <name>',
    'only this org',
  );
  add('restored', 'record that a backup was restored, and list what it revived', 'restored');
  add(
    'import-embedded',
    "copy the data folder's registry into the empty database at DATABASE_URL",
    'importEmbedded',
  );
}
