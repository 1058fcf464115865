import { z } from 'zod';
import { isRecord } from '#client';

/** A fleet file's scalars are all text. */
export const flagSchema = z.stringbool('must be true or false');

/** A key with nothing after it, as when its lines are commented out, counts as left out. */
const withoutNulls = (entry: unknown): unknown =>
  isRecord(entry)
    ? Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== null))
    : entry;

export const entriesOf = <Entry>(schema: z.ZodType<Entry>): z.ZodType<Entry[]> =>
  z.array(z.preprocess(withoutNulls, schema));
