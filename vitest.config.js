import { defineConfig } from 'vitest/config';

const project = (name, test) => ({ extends: true, test: { name, ...test } });
const wholeProduct = {
  globalSetup: 'test/support/global-setup.ts',
  setupFiles: 'test/support/setup.ts',
};
/** The files that run a second time, with their clusters behind agents. */
const throughAgent = [
  'test/product/{readiness,inventory,checks,custom-checks,gateway,gateway-fidelity}.test.ts',
  'test/real/{kubernetes,checks,gateway,gateway-differential,search,sources,syncs}.test.ts',
];

export default defineConfig({
  ssr: { resolve: { conditions: ['source', 'node'] } },
  test: {
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 100 } },
    projects: [
      project('unit', { include: ['{apps,packages}/**/*.test.ts'] }),
      project('product', { include: ['test/product/**/*.test.ts'], ...wholeProduct }),
      project('real', { include: ['test/real/**/*.test.ts'], ...wholeProduct }),
      project('agent', { include: throughAgent, env: { TEST_WAY: 'agent' }, ...wholeProduct }),
      project('faults', { include: ['test/faults/**/*.test.ts'], ...wholeProduct }),
    ],
  },
});
