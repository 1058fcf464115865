import { Command } from 'commander';
import { expect, test } from 'vitest';
import { fieldError } from '#contract';
import { nameFlags } from './name-flags.ts';

function typed(...flags) {
  const command = new Command().option('--provider <value>');
  for (const flag of flags) command.option(`${flag} <value>`);
  return command.parse(
    flags.flatMap((flag) => [flag, 'value']),
    { from: 'user' },
  );
}

test.each([
  ['probe.interval', '--probe-interval'],
  ['probe.failureThreshold', '--failure-threshold'],
  ['skipChecks[1]', '--skip-check'],
  ['labels.probe', '--label probe'],
  ['labels["a b"]', '--label "a b"'],
  ['serverEndpoints[0].clientCIDR', '--server-endpoint clientCIDR'],
  ['resource.name', '--object'],
  ['resource.labelSelector', '--object-selector'],
  ['source.labelSelector', '--selector'],
  ['target.selector', '--to'],
])('%s is named %s', (field, name) => {
  const command = typed(...new Set(['--selector', '--namespace', name.split(' ')[0]]));
  expect(nameFlags(fieldError(field, 'is wrong'), command).message).toBe(
    `Invalid ${name}: is wrong`,
  );
});

test('a flag that is missing is named, and a switch that was not typed is not blamed', () => {
  const command = typed('--label').option('--force');
  expect(nameFlags(fieldError('provider', 'is required'), command).message).toContain('--provider');
  const error = fieldError('force', 'It is registered already.');
  expect(nameFlags(error, command)).toBe(error);
});
