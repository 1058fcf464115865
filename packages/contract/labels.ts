import { z } from 'zod';
import { RollcallError } from './errors.ts';
import { textSchema } from './values.ts';

export const MAX_LABELS = 64;
const MAX_ANNOTATION_BYTES = 16 * 1024;
export const MAX_SELECTOR_LENGTH = 2048;

const WORD = '[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?';
const PREFIX = '[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?/';
const KEY = `(?:${PREFIX})?${WORD}`;
const VALUE = `(?:${WORD})?`;
const WORD_RULE = "up to 63 letters, digits and inner '-', '_' or '.'";

export const labelKeySchema = z
  .string()
  .regex(new RegExp(`^${KEY}$`), `a key must be ${WORD_RULE}, after an optional DNS prefix and /`);

export const labelValueSchema = z.string().regex(new RegExp(`^${VALUE}$`), `must be ${WORD_RULE}`);

export const labelsSchema = z
  .record(labelKeySchema, labelValueSchema)
  .refine(
    (labels) => Object.keys(labels).length <= MAX_LABELS,
    `at most ${MAX_LABELS} labels are allowed`,
  );

export const labelsPatchSchema = z.record(labelKeySchema, labelValueSchema.nullable()).nullable();

export const annotationValueSchema = textSchema(MAX_ANNOTATION_BYTES);

export const annotationsSchema = z
  .record(labelKeySchema, annotationValueSchema)
  .refine(
    (annotations) =>
      new TextEncoder().encode(Object.entries(annotations).flat().join('')).length <=
      MAX_ANNOTATION_BYTES,
    'keys and values may hold 16 KiB in all',
  );

export type Labels = Record<string, string>;

/** Whether a set of labels meets a selector. */
export type Selector = (labels: Labels) => boolean;

/** One comma-separated part of a selector. It tests one key, against the values that it names. */
export interface Requirement {
  text: string;
  key: string;
  values: string[];
  meets: Selector;
}

const EXISTS = new RegExp(`^(!?)\\s*(${KEY})$`);
const EQUALS = new RegExp(`^(${KEY})\\s*(==?|!=)\\s*(${VALUE})$`);
const COMPARES = new RegExp(`^(${KEY})\\s*([<>])\\s*(\\d+)$`);
const AMONG = new RegExp(`^(${KEY})\\s+(in|notin)\\s*\\(([^()]*)\\)$`);

/** A label's value. `constructor` and the like are labels as any other. */
export const labelValue = (labels: Labels, key: string): string | undefined =>
  Object.hasOwn(labels, key) ? labels[key] : undefined;

function among(key: string, values: (string | undefined)[], wanted: boolean): Selector {
  return (labels) => values.includes(labelValue(labels, key)) === wanted;
}

function compares(key: string, operator: '<' | '>', operand: number): Selector {
  return (labels) => {
    const value = labelValue(labels, key) ?? '';
    const difference = /^\d+$/.test(value) ? Number(value) - operand : 0;
    return operator === '<' ? difference < 0 : difference > 0;
  };
}

function parseRequirement(text: string): Requirement {
  const [, negation, presentKey] = EXISTS.exec(text) ?? [];
  if (presentKey) {
    const meets = among(presentKey, [undefined], negation === '!');
    return { text, key: presentKey, values: [], meets };
  }

  const [, key, operator, operand = ''] =
    EQUALS.exec(text) ?? COMPARES.exec(text) ?? AMONG.exec(text) ?? [];
  const values = operand.split(',').map((value) => value.trim());
  if (!key || !values.every((value) => labelValueSchema.safeParse(value).success)) {
    throw new RollcallError(
      'invalid_request',
      `${JSON.stringify(text.slice(0, 80))} is not part of a label selector. ` +
        'Write it like env=prod,tier in (a,b),!canary',
    );
  }
  const meets =
    operator === '<' || operator === '>'
      ? compares(key, operator, Number(operand))
      : among(key, values, operator !== '!=' && operator !== 'notin');
  return { text, key, values, meets };
}

/** Reads the parts of a Kubernetes label selector, in order. */
export function parseRequirements(text: string): Requirement[] {
  const parts = text.trim() === '' ? [] : text.split(/,(?![^()]*\))/);
  return parts.map((part) => parseRequirement(part.trim()));
}

/** Reads a Kubernetes label selector. The empty selector matches everything. */
export function parseSelector(text: string): Selector {
  const requirements = parseRequirements(text);
  return (labels) => requirements.every(({ meets }) => meets(labels));
}

/** The selector that labels meet if they meet all of these. */
export const joinSelectors = (...selectors: (string | undefined)[]): string =>
  [...new Set(selectors.map((text) => text?.trim()))].filter(Boolean).join();

/** Labels that stand for every way in which one key can differ under some requirements. */
function samplesOf(key: string, requirements: Requirement[]): Labels[] {
  const named = [...new Set(requirements.flatMap(({ values }) => values))];
  const numbers = named.filter((value) => /^\d+$/.test(value)).map(BigInt);
  // No selector can name these spellings, which are longer than any label value.
  const unnamed = [0n, ...numbers.flatMap((number) => [number, number + 1n])].map((number) =>
    String(number).padStart(64, '0'),
  );
  return [{}, ...[...named, ...unnamed, 'x'.repeat(64)].map((value) => ({ [key]: value }))];
}

/** The most text on one key that is compared, since the cost grows with its square. */
const MAX_COMPARED_LENGTH = 512;

/**
 * Whether all labels that meet `narrow` also meet `wide`, key by key. Where the requirements on one
 * key are very long, it is true only if `narrow` repeats those of `wide`.
 */
export function selectorImplies(narrow: string, wide: string): boolean {
  const given = parseRequirements(narrow);
  const repeated = new Set(given.map(({ text }) => text));
  const needed = parseRequirements(wide).filter(({ text }) => !repeated.has(text));
  return [...new Set(needed.map(({ key }) => key))].every((key) => {
    const onKey = (requirement: Requirement): boolean => requirement.key === key;
    const premises = given.filter(onKey);
    const conclusions = needed.filter(onKey);
    const all = [...premises, ...conclusions];
    if (all.map(({ text }) => text).join().length > MAX_COMPARED_LENGTH) return false;
    return samplesOf(key, all)
      .filter((labels) => premises.every(({ meets }) => meets(labels)))
      .every((labels) => conclusions.every(({ meets }) => meets(labels)));
  });
}

export const selectorSchema = z
  .string()
  .max(MAX_SELECTOR_LENGTH, { abort: true })
  .superRefine((text, context) => {
    try {
      parseSelector(text);
    } catch (error) {
      if (!(error instanceof RollcallError)) throw error;
      context.addIssue(error.message);
    }
  })
  .describe('A Kubernetes label selector, such as `env=prod,tier in (a,b),!canary`');

/** Labels as `key=value` with commas between them, by key. */
export const formatLabels = (labels: Labels): string =>
  Object.keys(labels)
    .sort()
    .map((key) => `${key}=${labels[key]}`)
    .join();
