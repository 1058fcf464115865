import type { Command } from 'commander';
import { describeActor, describeCause, describeHolder } from '#client';
import type { AccessEntry, AsOf, ClusterAccess, Whoami } from '#contract';
import {
  type Columns,
  type Output,
  print,
  printJson,
  printNote,
  printTable,
  showTable,
} from '#terminal';
import { connect } from '../connect.ts';
import { grantColumns } from './grant.ts';
import { limitColumns } from './limits.ts';
import { asOfOption, examples, outputOption } from './options.ts';

const callerColumns = ({ scope, namespaces, kubernetesGroups }: Whoami): Columns<Whoami> => ({
  ORG: ({ org }) => org,
  ACTOR: describeActor,
  ROLE: ({ role }) => role,
  GATEWAY: ({ gateway }) => gateway,
  SELECTOR: ({ selector }) => selector || null,
  ...((scope ?? namespaces ?? kubernetesGroups) && limitColumns),
});

function printCaller(caller: Whoami): void {
  const { groups, grants } = caller;
  printTable(callerColumns(caller), [caller]);
  if (!groups || !grants) return;
  print('');
  print(`Groups: ${groups.join(', ') || '<none>'}`);
  print('');
  if (grants.length === 0) print('No grant applies to you.');
  else printTable({ GRANT: ({ name }) => name, ...grantColumns }, grants);
}

async function showAccess(flags: Output, reply: ClusterAccess): Promise<void> {
  if (flags.output === 'json') return printJson(reply);
  const { cluster, time, impersonate, mappingKnown, access } = reply;
  const columns: Columns<AccessEntry> = {
    WHO: describeHolder,
    ROLE: ({ role }) => role,
    GATEWAY: ({ gateway }) => gateway,
    NAMESPACES: ({ gateway, namespaces }) =>
      gateway === 'none' ? null : namespaces.join() || '<all>',
    ...(impersonate && {
      'KUBERNETES-GROUPS': ({ kubernetesGroups }) => kubernetesGroups.join() || null,
    }),
    EXPIRES: ({ expires }) => expires ?? 'never',
    WHY: describeCause,
  };
  const decider = impersonate
    ? "The cluster's RBAC decides for each caller."
    : 'All use the registered credential.';
  printNote(`Access to ${cluster} at ${time}. ${decider}`);
  await showTable(flags, reply, columns, access);
  if (!mappingKnown)
    printNote('The OIDC mapping of that time was not recorded, so its entries are missing.');
}

export function addAccessCommands(program: Command): void {
  program
    .command('whoami')
    .description('show your org, your rights and the grants that apply to you')
    .addOption(outputOption('csv'))
    .action(async (flags: Output) => {
      const caller = await (await connect()).call('whoami', {});
      await showTable(flags, caller, callerColumns(caller), [caller], () => printCaller(caller));
    });

  program
    .command('access')
    .description('list who may change or enter a cluster, with what rights, and why')
    .argument('<cluster>')
    .addOption(asOfOption())
    .addOption(outputOption('csv'))
    .addHelpText('after', examples('access prod-eu', 'access prod-eu --as-of 2026-11-03T02:00Z'))
    .action(async (name: string, flags: Output & { asOf?: AsOf }) => {
      const reply = await (
        await connect()
      ).call('getClusterAccess', { name, query: { asOf: flags.asOf } });
      await showAccess(flags, reply);
    });
}
