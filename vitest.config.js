import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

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
/** The product's tests that wait for its timers or run many commands. They would double `npm test`. */
const slow = [
  'test/product/{alerts,apply,blindness,checks,custom-checks,demo,eks,expiry,grants}.test.ts',
  'test/product/{login,path-faults,providers,reach-property,readiness,reports,search}.test.ts',
];

/** Starts the longest files first, so that no worker is left to finish one alone. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) =>
      /real\/(narrow-path|installation|agent-verdicts|second-opinions|failover)|product\/(checks|alerts)/.test(
        moduleId,
      );
    return (await super.sort(files)).sort((one, other) => isLong(other) - isLong(one));
  }
}

export default defineConfig({
  ssr: { resolve: { conditions: ['source', 'node'] } },
  test: {
    testTimeout: 120_000,
    hookTimeout: 120_000,
    maxWorkers: 2,
    sequence: { sequencer: LongestFirst },
    expect: { requireAssertions: true, poll: { timeout: 60_000, interval: 100 } },
    projects: [
      project('unit', { include: ['{apps,packages}/**/*.test.ts'] }),
      project('product', {
        include: ['test/product/**/*.test.ts'],
        exclude: slow,
        ...wholeProduct,
      }),
      project('slow', { include: slow, ...wholeProduct }),
      project('real', { include: ['test/real/**/*.test.ts'], ...wholeProduct }),
      project('agent', { include: throughAgent, env: { TEST_WAY: 'agent' }, ...wholeProduct }),
      project('faults', { include: ['test/faults/**/*.test.ts'], ...wholeProduct }),
    ],
  },
});
