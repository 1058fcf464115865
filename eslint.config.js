import { basename, dirname } from 'node:path';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import reactHooks from 'eslint-plugin-react-hooks';
import globals from 'globals';
import ts from 'typescript-eslint';

const foundations = ['events', 'seal', 'runtime', 'outbound', 'kube', 'contract', 'syncer'];
const packages = [...foundations, 'registry', 'client'];

/** The entry points that each folder may import. */
const layers = {
  'packages/events': [],
  'packages/seal': [],
  'packages/runtime': [],
  'packages/outbound': [],
  'packages/contract': [],
  'packages/kube': ['outbound'],
  'packages/registry': [...foundations, 'registry'],
  'packages/client': ['contract'],
  'packages/syncer': ['contract'],
  'apps/api': packages,
  'apps/bridge': packages,
  'apps/console': [],
  'apps/prober': packages,
  'apps/notifier': packages,
  'apps/cli': [...packages, 'apps'],
};

/** A relative path from one folder into another names its sibling, or climbs to the root. */
const siblingsOf = (folder) =>
  Object.keys(layers)
    .filter((other) => dirname(other) === dirname(folder))
    .map((other) => basename(other));

const layerRule = ([folder, allowed]) => ({
  files: [`${folder}/**/*.{ts,tsx}`],
  ignores: ['**/*.test.ts'],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: [
          {
            regex: `^#(?!(${allowed.join('|')})(/|$))`,
            message: `${folder} may import: ${allowed.join(', ') || 'no other folder'}.`,
          },
          {
            regex: `^(\\.\\./)+(apps|packages|test|${siblingsOf(folder).join('|')})/`,
            message: 'Reach another folder through its # entry point.',
          },
        ],
      },
    ],
  },
});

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
  Object.entries(layers).map(layerRule),
);
