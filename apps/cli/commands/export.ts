import { Option, type Command } from 'commander';
import { print, printJson, printNote } from '#terminal';
import { connect } from '../connect.ts';
import { examples } from './options.ts';

export function addExportCommand(program: Command): void {
  program
    .command('export')
    .description('print the org as a fleet file, with no secret in it')
    .addOption(new Option('-o, --output <format>', 'how to print').choices(['yaml', 'json']))
    .addHelpText('after', examples('export > fleet.yaml'))
    .action(async ({ output }: { output?: 'yaml' | 'json' }) => {
      const { exportFleet } = await import('../fleet/export-fleet.ts');
      const { toYamlLines } = await import('../yaml-lines.ts');
      const { fleet, withheld } = await exportFleet(await connect());
      if (output === 'json') printJson(fleet);
      else for (const line of toYamlLines(fleet)) print(line);
      if (withheld.length > 0)
        printNote(`Left out, because only an admin may read them: ${withheld.join(', ')}.`);
    });
}
