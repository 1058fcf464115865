import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import ts from 'typescript';
import { beforeAll, describe, expect, test } from 'vitest';
import { projectRoot } from '../support/build.ts';
import { breakingChanges } from '../support/openapi-breaks.ts';
import { succeed } from '../support/processes.ts';
import { buildRelease, releases } from '../support/releases.ts';

const readJson = async (...path) => JSON.parse(await readFile(join(...path), 'utf8'));

/** What a script prints, as lines, when it runs in a built checkout. */
async function linesOf(root, script) {
  const printed = await succeed(process.execPath, ['--input-type=module', '-e', script], {
    cwd: root,
  });
  return printed.trim().split('\n');
}

const flagsOf = (root) =>
  linesOf(
    root,
    `import { createProgram } from './dist/apps/cli/program.js';
    import { addServerCommands } from './dist/apps/cli/server/index.js';
    const program = createProgram();
    addServerCommands(program);
    (function list(command, path) {
      for (const name of [command.name(), ...command.aliases()]) console.log(path, name);
      const here = path + ' ' + command.name();
      for (const { short, long, required, argChoices = [] } of command.options) {
        for (const flag of [short, long].filter(Boolean)) console.log(here, flag, required);
        for (const choice of argChoices) console.log(here, long, choice);
      }
      console.log(here, 'needs', command.registeredArguments.filter((one) => one.required).length);
      for (const { long } of command.options.filter((one) => one.mandatory))
        console.log(here, 'demands', long);
      for (const child of command.commands) list(child, here);
    })(program, '');`,
  );

const isDemand = (line) => line.includes(' demands ');
const optionsOf = async (root) => (await flagsOf(root)).filter((line) => !isDemand(line));

const settingsOf = (root) =>
  linesOf(
    root,
    `import { settingDefinitions } from '#runtime/settings';
    for (const { variable, secret } of Object.values(settingDefinitions))
      console.log(secret ? variable + '\\n' + variable + '_FILE' : variable);`,
  );

/** The values and types of each entry point, from its declarations. */
async function exportsOf(root) {
  const { exports } = await readJson(root, 'package.json');
  const entries = Object.entries(exports)
    .flatMap(([name, target]) => [
      [name, target.default],
      [`${name} in a browser`, target.browser?.default],
    ])
    .filter(([, file]) => file)
    .map(([name, file]) => [name, join(root, file.replace(/\.js$/, '.d.ts'))]);
  const program = ts.createProgram(
    entries.map(([, file]) => file),
    { module: ts.ModuleKind.NodeNext, types: [], noLib: true },
  );
  const checker = program.getTypeChecker();
  return entries.flatMap(([name, file]) =>
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
      .map((symbol) => `${name}: ${symbol.name}`),
  );
}

describe.each(releases)('a program written against $version', ({ commit }) => {
  let root;
  beforeAll(async () => {
    ({ root } = await buildRelease(commit));
  }, 600_000);

  test('finds every route, parameter, field and value', async () => {
    const [released, current] = await Promise.all(
      [root, projectRoot].map((folder) => readJson(folder, 'docs/openapi.json')),
    );
    expect(breakingChanges(released, current)).toEqual([]);
  });

  test('needs no flag that it did not need', async () => {
    const [released, current] = [await flagsOf(root), await flagsOf(projectRoot)];
    const existed = (line) =>
      released.some((old) => old.startsWith(line.replace(/demands .*/, 'needs')));
    const demands = current.filter(isDemand).filter(existed);
    expect(demands).toContain(' rollcall apply demands --file');
    expect(demands.filter((line) => !released.includes(line))).toEqual([]);
  });

  test.each([
    ['command and flag', optionsOf, ' rollcall cluster list --selector true'],
    ['setting', settingsOf, 'DATABASE_URL_FILE'],
    ['export', exportsOf, './client: ClusterList'],
  ])('finds every %s', async (_kind, list, example) => {
    const [released, current] = [await list(root), await list(projectRoot)];
    expect(released).toContain(example);
    expect(released.filter((line) => !current.includes(line))).toEqual([]);
  });
});
