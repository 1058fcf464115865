import type { Command } from 'commander';
import type { CredentialProvider } from '#contract';
import type { Columns } from '#terminal';
import { addListCommand } from './resource.ts';

const columns: Columns<CredentialProvider> = {
  NAME: ({ name }) => name,
  KIND: ({ kind }) => kind,
  SERVERS: ({ servers }) => servers.join(','),
};

export function addProviderCommands(program: Command): void {
  const group = program.command('provider').description("see the operator's credential providers");
  addListCommand(group, 'providers', columns, (client) => client.call('listProviders', {}));
}
