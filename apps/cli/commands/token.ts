import { Option, type Command } from 'commander';
import { roles, type Role, type Token } from '#contract';
import { connect } from '../connect.ts';
import { age, timeLeft } from '../terminal/age.ts';
import { print } from '../terminal/print.ts';
import { printRows, type Columns } from '../terminal/table.ts';
import { examples, futureTime, outputOption, show, type Output } from './options.ts';
import { addListCommand, printSecret } from './resource.ts';

const columns: Columns<Token> = {
  NAME: ({ name }) => name,
  ROLE: ({ role }) => role,
  EXPIRES: ({ expires }) => (expires ? timeLeft(expires) : 'never'),
  AGE: ({ created }) => age(created),
};

export function addTokenCommands(program: Command): void {
  const token = program.command('token').description('manage API tokens');

  token
    .command('create')
    .alias('add')
    .description('create a token and print it, this once')
    .argument('<name>')
    .addOption(new Option('--role <role>', 'what it may do').choices(roles).default('viewer'))
    .option('--expires <when>', 'a time, or a duration from now', futureTime)
    .addOption(outputOption())
    .addHelpText('after', examples('token create ci --role editor --expires 90d'))
    .action(async (name: string, options: Output & { role: Role; expires?: string }) => {
      const { role, expires } = options;
      const client = await connect();
      const created = await client.call('createToken', { body: { name, role, expires } });
      show(options, created, () =>
        printSecret(`Created the ${role} token ${name}.`, created.token),
      );
    });

  addListCommand(token, 'tokens', columns, (client) => client.call('listTokens', {}));

  token
    .command('revoke')
    .alias('remove')
    .description('revoke a token and end its open watches')
    .argument('<name>')
    .addOption(outputOption())
    .action(async (name: string, options: Output) => {
      const reply = await (await connect()).call('revokeToken', { name });
      if (!reply.removed) throw new Error(`No token is named ${name}. See "rollcall token list".`);
      show(options, reply, () => print(`Revoked the token ${name}.`));
    });

  program
    .command('whoami')
    .description("show your token's org and role")
    .addOption(outputOption())
    .action(async (options: Output) => {
      const caller = await (await connect()).call('whoami', {});
      show(options, caller, () =>
        printRows([
          ['ORG', 'ACTOR', 'ROLE'],
          [caller.org, caller.actor, caller.role],
        ]),
      );
    });
}
