import { z } from 'zod';
import { isRecord } from '#client';

/** A boolean, parsed from text because every scalar in a fleet file is read as text. */
export const flagSchema = z.stringbool('must be true or false');

/** Drops keys that have no value, as when the lines under one are commented out. */
const withoutNulls = (entry: unknown): unknown =>
  isRecord(entry)
    ? Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== null))
    : entry;

export const entriesOf = <Entry>(schema: z.ZodType<Entry>): z.ZodType<Entry[]> =>
  z.array(z.preprocess(withoutNulls, schema));
