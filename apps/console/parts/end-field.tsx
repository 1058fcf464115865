import { useState, type ComponentProps, type ReactNode } from 'react';
import { Field } from './fields.tsx';
import { fullTime, useNow } from './times.tsx';
import { END_RULE, parseEnd } from './typed.ts';

interface Props extends ComponentProps<typeof Field> {
  defaultValue?: string;
  /** What it means to leave the field empty. */
  whenEmpty?: string;
}

/** A field for when something ends, which says what time the text comes to. Read it with `endIn`. */
export function EndField({ whenEmpty = END_RULE, ...field }: Props): ReactNode {
  const [text, setText] = useState(field.defaultValue ?? '');
  const end = parseEnd(text, useNow());
  const hint = Number.isNaN(end) ? END_RULE : `Until ${fullTime(end)}.`;
  return (
    <Field
      {...field}
      hint={text.trim() ? hint : whenEmpty}
      onChange={({ target }) => setText(target.value)}
    />
  );
}
