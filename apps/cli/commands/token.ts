import { Option, type Command } from 'commander';
import { age, gatewayLevels, roles, timeLeft, type Token, type TokenRequest } from '#contract';
import { type Columns, type Output, print, printRows, show } from '#terminal';
import { connect } from '../connect.ts';
import { examples, futureTime, outputOption } from './options.ts';
import { addListCommand, printSecret } from './resource.ts';

const columns: Columns<Token> = {
  NAME: ({ name }) => name,
  ROLE: ({ role }) => role,
  GATEWAY: ({ gateway }) => gateway,
  SELECTOR: ({ selector }) => selector || null,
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
    .addOption(
      new Option('--gateway <level>', 'what it may do in clusters')
        .choices(gatewayLevels)
        .default('none'),
    )
    .option('-l, --selector <selector>', 'the clusters that it reaches there (default: all)')
    .option(
      '--expires <when>',
      'a time, or a duration from now (default: never, or when your API token does)',
      futureTime,
    )
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'token create ci --role editor --expires 90d',
        'token create dev --gateway read -l env=dev',
      ),
    )
    .action(async (name: string, { output, ...fields }: Output & Omit<TokenRequest, 'name'>) => {
      const created = await (await connect()).call('createToken', { body: { name, ...fields } });
      const lasts = created.expires ? `expires ${timeLeft(created.expires)}` : 'never expires';
      show({ output }, created, () =>
        printSecret(`Created the ${created.role} token ${name}, which ${lasts}.`, created.token),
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
    .description("show your token's org, role and reach")
    .addOption(outputOption())
    .action(async (options: Output) => {
      const caller = await (await connect()).call('whoami', {});
      show(options, caller, () =>
        printRows([
          ['ORG', 'ACTOR', 'ROLE', 'GATEWAY', 'SELECTOR'],
          [caller.org, caller.actor, caller.role, caller.gateway, caller.selector || null],
        ]),
      );
    });
}
