import { Option, type Command } from 'commander';
import type { Org } from '#contract';
import { ageCell, type Columns, type Output, show, showTable } from '#terminal';
import { connect } from '../connect.ts';
import { examples, names, outputOption } from './options.ts';
import { printSecret } from './resource.ts';

const columns: Columns<Org> = {
  NAME: ({ name }) => name,
  'ALLOWED-CIDRS': ({ allowedCidrs }) => allowedCidrs.join(',') || null,
  AGE: ({ created }) => ageCell(created),
};

const rangesOption = (): Option =>
  new Option(
    '--allowed-cidrs <ranges>',
    'non-public ranges that the org may dial, within ROLLCALL_ALLOWED_CIDRS',
  ).argParser(names);

type Options = Output & { allowedCidrs?: string[] };

export function addOrgCommands(program: Command): void {
  const org = program.command('org').description('manage orgs (needs the root token)');

  org
    .command('create')
    .alias('add')
    .description('create an org and print its first admin token, this once')
    .argument('<name>')
    .addOption(rangesOption())
    .addOption(outputOption())
    .addHelpText('after', examples('org create payments --allowed-cidrs 10.4.0.0/16'))
    .action(async (name: string, { allowedCidrs, ...options }: Options) => {
      const created = await (await connect()).call('createOrg', { body: { name, allowedCidrs } });
      show(options, created, () =>
        printSecret(`Created the org ${name} and its admin token.`, created.token),
      );
    });

  org
    .command('list')
    .alias('ls')
    .description('list orgs')
    .addOption(outputOption('csv'))
    .action(async (options: Output) => {
      const reply = await (await connect()).call('listOrgs', {});
      await showTable(options, reply, columns, reply.orgs);
    });

  org
    .command('update')
    .description('replace the ranges granted to an org')
    .argument('<name>')
    .addOption(rangesOption().makeOptionMandatory())
    .addOption(outputOption('csv'))
    .addHelpText(
      'after',
      examples(
        'org update payments --allowed-cidrs 10.4.0.0/16,10.5.0.0/16',
        "org update payments --allowed-cidrs ''",
      ),
    )
    .action(async (name: string, { allowedCidrs, ...options }: Options) => {
      const updated = await (await connect()).call('updateOrg', { name, body: { allowedCidrs } });
      await showTable(options, updated, columns, [updated]);
    });

  org
    .command('replace-token')
    .description("revoke an org's token named admin and print a new one, this once")
    .argument('<name>')
    .addOption(outputOption())
    .action(async (name: string, options: Output) => {
      const issued = await (await connect()).call('replaceOrgToken', { name });
      show(options, issued, () =>
        printSecret(`Replaced the admin token of ${name}.`, issued.token),
      );
    });
}
