import { expect, test } from 'vitest';
import { inVersionRange, versionRangeSchema } from './versions.ts';

const fleet = ['v1.9.11', 'v1.33.4-eks-113cf36', 'v1.33.10+k3s1', 'v1.34.0-gke.1200', 'unknown'];
const [ancient, eks, k3s, gke] = fleet;

test.each([
  ['<1.34', [ancient, eks, k3s]],
  ['<=1.33', [ancient, eks, k3s]],
  ['>1.33', [gke]],
  ['1.33', [eks, k3s]],
  ['=v1.33.4', [eks]],
  ['!=1.33', [ancient, gke]],
  ['>= 1.33, <1.33.5', [eks]],
  ['1.3', []],
])('%s selects by number, whatever a distribution appends', (range, selected) => {
  const parsed = versionRangeSchema.parse(range);
  expect(fleet.filter((version) => inVersionRange(version, parsed))).toEqual(selected);
});

test.each(['', '1', '<', '1.33,', '~1.33', '1.x', '=>1.33', '1.33 1.34', '1.33,'.repeat(99)])(
  '%j is no range',
  (range) => expect(versionRangeSchema.safeParse(range).success).toBe(false),
);
