import { Option, type Command } from 'commander';
import { gatewayLevels, roles, timeLeft, type Token, type TokenRequest } from '#contract';
import { ageCell, type Columns, type Output, print, show, timeLeftCell } from '#terminal';
import { connect } from '../connect.ts';
import { limitColumns, type LimitFlags, limitsFrom, withLimitFlags } from './limits.ts';
import { examples, futureTime, outputOption } from './options.ts';
import { addListCommand, printSecret } from './resource.ts';

const columns: Columns<Token> = {
  NAME: ({ name }) => name,
  ROLE: ({ role }) => role,
  GATEWAY: ({ gateway }) => gateway,
  SELECTOR: ({ selector }) => selector || null,
  EXPIRES: ({ expires }) => timeLeftCell(expires),
  AGE: ({ created }) => ageCell(created),
  ...limitColumns,
};

export function addTokenCommands(program: Command): void {
  const token = program.command('token').description('manage API tokens');

  const create = token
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
    .option(
      '-l, --selector <selector>',
      'the clusters that it reaches there; unlike --scope, it limits nothing else',
    );
  withLimitFlags(create)
    .option(
      '--expires <when>',
      'a time, or a duration from now (default: never, or when your API token or grant does)',
      futureTime,
    )
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples(
        'token create ci --role editor --expires 90d',
        'token create dev --gateway read -l env=dev',
        'token create shop-ci --role editor --gateway write --scope team=shop -n shop',
      ),
    )
    .action(async (name: string, flags: Output & LimitFlags & Omit<TokenRequest, 'name'>) => {
      const { role, gateway, selector, expires } = flags;
      const body = { name, role, gateway, selector, ...limitsFrom(flags), expires };
      const created = await (await connect()).call('createToken', { body });
      const lasts = created.expires ? `expires ${timeLeft(created.expires)}` : 'never expires';
      show(flags, created, () =>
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
}
