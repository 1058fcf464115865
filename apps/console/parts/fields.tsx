import type { ComponentProps, ReactNode } from 'react';

/** Reads a form's fields by name, without the spaces around them. */
export type Fields = (name: string) => string;

export function fieldsOf(form: HTMLFormElement): Fields {
  const data = new FormData(form);
  return (name) => {
    const value = data.get(name);
    return typeof value === 'string' ? value.trim() : '';
  };
}

export function Form({
  onFields,
  ...form
}: { onFields: (field: Fields) => void } & ComponentProps<'form'>): ReactNode {
  return (
    <form
      {...form}
      onSubmit={(event) => {
        event.preventDefault();
        onFields(fieldsOf(event.currentTarget));
      }}
    />
  );
}

export const Field = ({
  label,
  ...input
}: { label: string } & ComponentProps<'input'>): ReactNode => (
  <label>
    {label}
    <input autoComplete="off" autoCapitalize="off" spellCheck={false} {...input} />
  </label>
);

interface ChoiceProps extends ComponentProps<'select'> {
  label: string;
  /** Values, or pairs of a value and its text. */
  options: (string | [string, string])[];
}

export const Choice = ({ label, options, ...select }: ChoiceProps): ReactNode => (
  <label>
    {label}
    <select {...select}>
      {options
        .map((option) => (typeof option === 'string' ? [option, option] : option))
        .map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
    </select>
  </label>
);
