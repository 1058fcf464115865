import { useId, type ComponentProps, type ReactNode } from 'react';
import { useRefusalAt } from './form.tsx';

interface Labelled {
  label: string;
  /** A line below the field that explains it, or says what its value comes to. */
  hint?: ReactNode;
}

interface FrameProps extends Labelled {
  name?: string;
  problem?: string;
  className?: string;
  children: (
    control: Pick<ComponentProps<'input'>, 'id' | 'aria-describedby' | 'aria-invalid'>,
  ) => ReactNode;
}

/** A control with its label, its hint, and the reason if it was refused. */
function Frame({
  label,
  hint,
  name,
  problem,
  className = 'field',
  children,
}: FrameProps): ReactNode {
  const id = useId();
  const refused = useRefusalAt(name);
  const refusal = problem ?? refused;
  const note = refusal ?? hint;
  return (
    <div className={className}>
      <label htmlFor={id}>{label}</label>
      {children({
        id,
        'aria-describedby': note ? `${id}-note` : undefined,
        'aria-invalid': refusal ? true : undefined,
      })}
      {note && (
        <p
          key={String(!refusal)}
          id={`${id}-note`}
          className={refusal ? 'refusal' : 'hint'}
          role={refusal && 'alert'}
        >
          {note}
        </p>
      )}
    </div>
  );
}

interface FieldProps extends Labelled, ComponentProps<'input'> {
  /** Values to offer. Any other may be typed. */
  suggestions?: string[];
  /** What is wrong with the value. The form cannot be sent meanwhile. */
  problem?: string;
}

export function Field({ label, hint, suggestions, problem, ...input }: FieldProps): ReactNode {
  const list = useId();
  return (
    <Frame {...{ label, hint, problem }} name={input.name}>
      {(control) => (
        <>
          <input
            autoComplete="off"
            autoCapitalize="off"
            spellCheck={false}
            list={suggestions && list}
            ref={(element) => element?.setCustomValidity(problem ?? '')}
            {...control}
            {...input}
          />
          {suggestions && (
            <datalist id={list}>
              {suggestions.map((value) => (
                <option key={value} value={value} />
              ))}
            </datalist>
          )}
        </>
      )}
    </Frame>
  );
}

export const Lines = ({
  label,
  hint,
  ...textarea
}: Labelled & ComponentProps<'textarea'>): ReactNode => (
  <Frame {...{ label, hint }} name={textarea.name}>
    {(control) => (
      <textarea rows={2} autoComplete="off" spellCheck={false} {...control} {...textarea} />
    )}
  </Frame>
);

export const Check = ({ label, hint, ...input }: Labelled & ComponentProps<'input'>): ReactNode => (
  <Frame {...{ label, hint }} name={input.name} className="field check">
    {(control) => <input type="checkbox" {...control} {...input} />}
  </Frame>
);

interface ChoiceProps extends Labelled, ComponentProps<'select'> {
  /** Values, or pairs of a value and its text. */
  options: (string | [string, string])[];
}

export const Choice = ({ label, hint, options, ...select }: ChoiceProps): ReactNode => (
  <Frame {...{ label, hint }} name={select.name}>
    {(control) => (
      <select {...control} {...select}>
        {options
          .map((option) => (typeof option === 'string' ? [option, option] : option))
          .map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
      </select>
    )}
  </Frame>
);

/** Fields that most people leave alone. */
export const Folded = ({
  summary,
  children,
}: {
  summary: string;
  children: ReactNode;
}): ReactNode => (
  <details>
    <summary>{summary}</summary>
    <div className="fields">{children}</div>
  </details>
);
