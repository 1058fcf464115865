import type { Command } from 'commander';
import { RollcallError } from '#contract';

/** The fields whose flags are not named after them. */
const flagsByField = new Map([
  ['authInfo.controller', ['--auth-controller']],
  ['authInfo.user', ['--auth-user']],
  ['labelSelector', ['--object-selector', '--selector']],
  ['planning.defaultNodeSelector', ['--node-selector']],
  ['resource.name', ['--object']],
  ['routingKey', ['--routing-key-file']],
  ['source.cluster', ['--from']],
  ['target.namespace', ['--to-namespace']],
  ['target.selector', ['--to']],
  ['url', ['--url', '--url-file']],
  ['urls', ['--url', '--url-file']],
]);

const kebabCase = (path: string): string => path.replace(/\.|(?=[A-Z])/g, '-').toLowerCase();

/** The flags that may set a path such as `probe.interval`: by all of it, and then by its last part. */
function flagsFor(path: string): string[] {
  return [path, path.replace(/^.*\./, '')].flatMap((name) => {
    const flag = `--${kebabCase(name)}`;
    return flagsByField.get(name) ?? [flag, flag.replace(/s$/, '')];
  });
}

/** A field as one of some flags, followed by the key within it, if there is one. */
function asFlag(field: string, flags: string[]): string | undefined {
  const ends = [...field.matchAll(/[.[]|$/g)].map(({ index }) => index).slice(0, 2);
  for (const end of ends) {
    const flag = flagsFor(field.slice(0, end)).find((one) => flags.includes(one));
    const key = field
      .slice(end)
      .replace(/^\[\d+\]|^\.|^\[|\]$/g, '')
      .replace(/^\./, '');
    if (flag) return key ? `${flag} ${key}` : flag;
  }
  return undefined;
}

/** Rewords a refusal of fields in terms of the command's flags, those that were typed first. Any other error stays as it is. */
export function nameFlags(error: unknown, command: Command): unknown {
  if (!(error instanceof RollcallError && error.fields)) return error;
  const typed = command.options.flatMap((option) =>
    command.getOptionValueSource(option.attributeName()) === 'cli' ? (option.long ?? []) : [],
  );
  const withValues = command.options.flatMap(({ long, required }) =>
    required ? (long ?? []) : [],
  );
  const positionals = command.registeredArguments.map((argument) => argument.name());
  const flags = error.fields.map(
    ({ field }) =>
      asFlag(field, typed) ??
      asFlag(field, withValues) ??
      positionals.find((name) => name === field),
  );
  if (!flags.some(Boolean)) return error;
  const lines = error.fields.map(
    ({ field, message }, at) => `Invalid ${flags[at] ?? field}: ${message}`,
  );
  return new RollcallError(error.code, lines.join('\n'));
}
