import { basename, dirname } from 'node:path';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import reactHooks from 'eslint-plugin-react-hooks';
import globals from 'globals';
import ts from 'typescript-eslint';

const foundations = [
  'events',
  'seal',
  'runtime',
  'outbound',
  'kube',
  'contract',
  'checks',
  'syncer',
  'tunnel',
];
const packages = [...foundations, 'registry', 'client'];

/** The entry points that each folder may import. */
const layers = {
  'packages/events': [],
  'packages/seal': [],
  'packages/runtime': [],
  'packages/outbound': [],
  'packages/contract': [],
  'packages/terminal': ['contract'],
  'packages/tunnel': [],
  'packages/kube': ['contract', 'outbound'],
  'packages/checks': ['contract', 'kube'],
  'packages/registry': foundations,
  'packages/client': ['contract'],
  'packages/syncer': ['contract'],
  'apps/agent': ['kube/core', 'outbound', 'tunnel'],
  'apps/api': packages,
  'apps/bridge': packages,
  'apps/console': [],
  'apps/prober': packages,
  'apps/notifier': packages,
  'apps/server': [...packages, 'terminal', 'apps'],
  'apps/cli': [
    'apps/agent',
    'checks',
    'client',
    'contract',
    'kube',
    'outbound',
    'runtime/settings',
    'terminal',
    'server',
  ],
};

/** The folders of packages/registry, in rows. Each imports only from the rows before its own. */
const registryRows = [
  ['store'],
  ['secrets', 'access'],
  ['clusters'],
  ['agents'],
  ['connect'],
  ['health'],
  ['alerts', 'gateway', 'bridge'],
  ['lifecycle'],
  ['audit', 'reports'],
];
/** These put the registry together, so no folder imports them. */
const registryTop = ['open', 'index', 'housekeeping', 'migrations'];

/** A relative path from one folder into another names its sibling, or climbs to the root. */
const siblingsOf = (folder) =>
  Object.keys(layers)
    .filter((other) => dirname(other) === dirname(folder))
    .map((other) => basename(other));

const patternsOf = (folder) => [
  {
    regex: `^#(?!(${layers[folder].join('|')})(/|$))`,
    message: `${folder} may import: ${layers[folder].join(', ') || 'no other folder'}.`,
  },
  {
    regex: `^(\\.\\./)+(apps|packages|test|${siblingsOf(folder).join('|')})/`,
    message: 'Reach another folder through its # entry point.',
  },
];

const restrictImports = (folder, patterns) => ({
  files: [`${folder}/**/*.{ts,tsx}`],
  ignores: ['**/*.test.ts'],
  rules: { 'no-restricted-imports': ['error', { patterns }] },
});

const layerRules = Object.keys(layers).map((folder) => restrictImports(folder, patternsOf(folder)));

const registryRules = registryRows.flatMap((row, index) =>
  row.map((subject) => {
    const allowed = registryRows.slice(0, index).flat();
    return restrictImports(`packages/registry/${subject}`, [
      ...patternsOf('packages/registry'),
      {
        regex: `^(\\.\\./)+(${[...registryRows.slice(index).flat(), ...registryTop].join('|')})(/|\\.ts$)`,
        message: `${subject}/ may import: ${allowed.join(', ') || 'no other subject'}.`,
      },
    ]);
  }),
);

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] },
  },
  {
    files: ['{apps,packages}/**/*.{ts,tsx}'],
    ignores: ['**/*.test.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/no-non-null-assertion': 'error',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
    },
  },
  {
    files: ['apps/console/**/*.{ts,tsx}'],
    plugins: { 'react-hooks': reactHooks },
    rules: { 'react-hooks/rules-of-hooks': 'error', 'react-hooks/exhaustive-deps': 'error' },
  },
  layerRules,
  registryRules,
);
