import { z } from 'zod';
import { selectorSchema } from './labels.ts';

/** What each operator accepts of a version's difference from the bound. */
const operators: Record<string, (difference: number) => boolean> = {
  '<': (difference) => difference < 0,
  '<=': (difference) => difference <= 0,
  '>': (difference) => difference > 0,
  '>=': (difference) => difference >= 0,
  '=': (difference) => difference === 0,
  '!=': (difference) => difference !== 0,
};

const TERM = /^([<>]=?|!?=)?\s*v?(\d{1,4}\.\d{1,4}(?:\.\d{1,4})?)$/;

const termsOf = (range: string): string[] => range.split(',').map((term) => term.trim());

function satisfies(version: number[], term: string): boolean {
  const [, operator = '=', bound = ''] = TERM.exec(term) ?? [];
  const differences = bound.split('.').map((part, index) => (version[index] ?? 0) - Number(part));
  return operators[operator]?.(differences.find((difference) => difference !== 0) ?? 0) ?? false;
}

/**
 * Whether a Kubernetes version meets every comparison of a range. Only the parts that a comparison
 * gives count, so `<=1.33` holds for `v1.33.9-eks-1`. Text that is no version is in no range.
 */
export function inVersionRange(version: string, range: string): boolean {
  const parts = /^v?(\d+\.\d+(?:\.\d+)?)/.exec(version)?.[1]?.split('.').map(Number);
  return parts !== undefined && termsOf(range).every((term) => satisfies(parts, term));
}

export const versionRangeSchema = z
  .string()
  .max(128, { abort: true })
  .refine(
    (range) => termsOf(range).every((term) => TERM.test(term)),
    'must be a version or comparisons, such as 1.33, <1.34 or >=1.32,<1.33.5',
  )
  .describe('Kubernetes versions, such as `1.33`, `<1.34` or `>=1.32,<1.33.5`');

export const versionQuerySchema = z.strictObject({ selector: selectorSchema.optional() });

export const fleetVersionSchema = z.object({
  version: z.string().nullable().describe('A minor version, such as `1.34`; null if not known'),
  distribution: z.string().describe('Whose dates apply: upstream, eks, gke or aks'),
  clusters: z.int(),
  endOfLife: z.iso.date().nullable().describe('The last day of support, if it is known'),
  ended: z.boolean().describe('Whether support is known to have ended'),
});
export type FleetVersion = z.infer<typeof fleetVersionSchema>;
