import { type Command, Option } from 'commander';
import { describeGrant } from '#client';
import {
  gatewayLevels,
  type Grant,
  grantPatchSchema,
  grantRequestSchema,
  parseInput,
  roles,
} from '#contract';
import {
  type Columns,
  type Output,
  print,
  printNote,
  show,
  showTable,
  timeLeftCell,
} from '#terminal';
import { connect } from '../connect.ts';
import { limitColumns, type LimitFlags, limitsFrom, withLimitFlags } from './limits.ts';
import { examples, futureTime, given, names, outputOption, repeated } from './options.ts';
import { addListCommand, addRemoveCommand } from './resource.ts';

interface Flags extends LimitFlags, Output {
  user?: string[];
  group?: string[];
  role?: string;
  gateway?: string;
  expires?: string | false;
  reason?: string;
}

export const grantColumns: Columns<Grant> = {
  ROLE: ({ role }) => role,
  GATEWAY: ({ gateway }) => gateway,
  ...limitColumns,
  EXPIRES: ({ expires }) => timeLeftCell(expires),
  REASON: ({ reason }) => reason || null,
};

const columns: Columns<Grant> = {
  NAME: ({ name }) => name,
  USERS: ({ users }) => users.join() || null,
  GROUPS: ({ groups }) => groups.join() || null,
  ...grantColumns,
};

/** A group may be an LDAP name, such as `cn=devs,dc=example`, whose commas are part of it. */
const groupNames = (value: string, earlier?: string[]): string[] =>
  (value.includes('=') ? repeated : names)(value, earlier);

const withTerms = (command: Command): Command =>
  withLimitFlags(
    command
      .argument('<name>')
      .option('--user <names>', 'people, as "rollcall whoami" names them after oidc:', names)
      .option(
        '--group <names>',
        'groups at the issuer; one with = in it is taken whole',
        groupNames,
      )
      .addOption(
        new Option('--role <role>', 'what they may do in the registry (default: viewer)').choices(
          roles,
        ),
      )
      .addOption(
        new Option('--gateway <level>', 'what they may do in clusters (default: none)').choices(
          gatewayLevels,
        ),
      ),
  )
    .option('--expires <when>', 'a time, or a duration from now', futureTime)
    .option('--no-expires', 'let it last until it is removed (default)')
    .option('--reason <text>', 'why, for auditors')
    .addOption(outputOption());

function termsFrom(flags: Flags): object | undefined {
  const { user: users, group: groups, role, gateway, expires, reason } = flags;
  return given({
    users,
    groups,
    role,
    gateway,
    ...limitsFrom(flags),
    expires: expires === false ? null : expires,
    reason,
  });
}

function report(flags: Output, done: string, grant: Grant): void {
  show(flags, grant, () => print(`${done} the grant ${grant.name} for ${describeGrant(grant)}.`));
  if (grant.expires && Date.parse(grant.expires) <= Date.now()) printNote('It has expired.');
  if (grant.role === 'viewer' && grant.gateway === 'none')
    printNote('It adds no rights until you give it --gateway or --role.');
}

export function addGrantCommands(program: Command): void {
  const group = program
    .command('grant')
    .alias('grants')
    .description('give rights to people who sign in');

  withTerms(group.command('create').alias('add'))
    .description('give users or groups rights on some clusters')
    .addHelpText(
      'after',
      examples(
        'grant create shop --group shop-devs --gateway write --scope env=staging -n shop',
        "grant create inc-42 --user ann@example.com --gateway write --scope env=prod --expires 2h --reason 'Incident 42'",
      ),
    )
    .action(async (name: string, flags: Flags) => {
      const body = parseInput(grantRequestSchema, { name, ...termsFrom(flags) }, 'options');
      report(flags, 'Created', await (await connect()).call('createGrant', { body }));
    });

  addListCommand(group, 'grants', columns, (client) => client.call('listGrants', {}));

  group
    .command('get')
    .description('show a grant')
    .argument('<name>')
    .addOption(outputOption('csv'))
    .action(async (name: string, flags: Output) => {
      const grant = await (await connect()).call('getGrant', { name });
      await showTable(flags, grant, columns, [grant]);
    });

  withTerms(group.command('update'))
    .description('change a grant; each option replaces its whole value')
    .addHelpText(
      'after',
      examples('grant update inc-42 --expires 4h', "grant update shop --user ''"),
    )
    .action(async (name: string, flags: Flags) => {
      const terms = termsFrom(flags);
      if (!terms) throw new Error('Say what to change. Add --help to see the options.');
      const body = parseInput(grantPatchSchema, terms, 'options');
      report(flags, 'Updated', await (await connect()).call('updateGrant', { name, body }));
    });

  addRemoveCommand(group, 'removeGrant', 'remove a grant and end its open streams');
}
