import { ESLint } from 'eslint';
import ts from 'typescript-eslint';
import { expect, test } from 'vitest';
import { projectRoot } from '../support/build.ts';

const eslint = new ESLint({ cwd: projectRoot, overrideConfig: ts.configs.disableTypeChecked });

test.each([
  ['packages/registry/health', '../clusters/queries.ts', 'allowed'],
  ['packages/registry/alerts/routing', '../../store/events.ts', 'allowed'],
  ['packages/registry/clusters', '../health/inventory.ts', 'refused'],
  ['packages/registry/bridge', '../gateway/rules.ts', 'refused'],
  ['packages/registry/alerts/delivery', '../../lifecycle/remove-cluster.ts', 'refused'],
  ['packages/registry/store', '../open.ts', 'refused'],
  ['packages/registry/store', '#registry/health', 'refused'],
  ['apps/cli', '#registry', 'refused'],
])('in %s, an import of %s is %s', async (folder, target, verdict) => {
  const [{ messages }] = await eslint.lintText(`import '${target}';\n`, {
    filePath: `${folder}/example.ts`,
  });
  expect(messages.map(({ ruleId }) => ruleId)).toEqual(
    verdict === 'refused' ? ['no-restricted-imports'] : [],
  );
});
