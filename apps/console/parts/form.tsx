import {
  createContext,
  use,
  useEffect,
  useRef,
  useState,
  type ComponentProps,
  type ReactNode,
} from 'react';
import { useAction } from './action.ts';
import { Problem } from './page.tsx';
import { placeRefusal, type Refusal } from './refusal.ts';

/** Reads a form's fields by name, without the spaces around them. Ticked boxes of one name are a line each. */
export type Fields = (name: string) => string;

export function fieldsOf(form: HTMLFormElement): Fields {
  const data = new FormData(form);
  return (name) =>
    data
      .getAll(name)
      .filter((value) => typeof value === 'string')
      .join('\n')
      .trim();
}

interface FormState {
  refusal?: Refusal;
  /** Shows an error at the fields that it is about. With none, it clears the last. */
  refuse: (error?: unknown) => void;
}

const FormContext = createContext<FormState>({ refuse: () => {} });

/** Why the form's last attempt was refused at a field, if it was. */
export const useRefusalAt = (name = ''): string | undefined =>
  use(FormContext).refusal?.atFields.get(name);

/** The part of a refusal that belongs to no field. */
export const FormProblem = (): ReactNode => <Problem error={use(FormContext).refusal?.rest} />;

/** Brings the first refusal into view, and puts the cursor in its field. */
function reveal(form: HTMLFormElement): void {
  const field = form.querySelector<HTMLElement>('[aria-invalid=true]');
  field?.closest('details')?.setAttribute('open', '');
  field?.focus();
  (field?.closest('.field') ?? form.querySelector('.problem'))?.scrollIntoView({
    block: 'nearest',
  });
}

interface Props extends ComponentProps<'form'> {
  /** Gets the fields as they are, and as they were at first. What it throws is shown in the form. */
  onFields: (field: Fields, opened: Fields) => unknown;
}

export function Form({ onFields, children, ...props }: Props): ReactNode {
  const form = useRef<HTMLFormElement>(null);
  const opened = useRef<Fields>(undefined);
  const [refusal, setRefusal] = useState<Refusal>();
  useEffect(() => void (form.current && (opened.current = fieldsOf(form.current))), []);
  useEffect(() => void (refusal && form.current && reveal(form.current)), [refusal]);

  function refuse(error?: unknown): void {
    const names = [...(form.current?.elements ?? [])].flatMap(
      (one) => one.getAttribute('name') ?? [],
    );
    setRefusal(error === undefined ? undefined : placeRefusal(error, names));
  }
  const submit = useAction(async (field: Fields) => {
    refuse();
    try {
      await onFields(field, opened.current ?? field);
    } catch (error) {
      refuse(error);
    }
  });
  return (
    <form
      {...props}
      ref={form}
      onSubmit={(event) => {
        event.preventDefault();
        submit.run(fieldsOf(event.currentTarget));
      }}
    >
      <FormContext value={{ refusal, refuse }}>{children}</FormContext>
    </form>
  );
}

interface TrialProps<Result> {
  label: string;
  /** The text of the button meanwhile. */
  working: string;
  run: (field: Fields) => Promise<Result>;
  children: (result: Result) => ReactNode;
}

/** A button that tries the form out and changes nothing. Its result is shown until a field is edited. */
export function Trial<Result>({ label, working, run, children }: TrialProps<Result>): ReactNode {
  const { refuse } = use(FormContext);
  const button = useRef<HTMLButtonElement>(null);
  const trial = useAction(async (field: Fields) => {
    refuse();
    return run(field).catch((error: unknown) => void refuse(error));
  });
  const { reset, data, isPending } = trial;
  useEffect(() => {
    const form = button.current?.form;
    form?.addEventListener('input', reset);
    return () => form?.removeEventListener('input', reset);
  }, [reset]);
  return (
    <>
      <button
        ref={button}
        type="button"
        aria-disabled={isPending}
        onClick={({ currentTarget: { form } }) =>
          form?.reportValidity() && trial.run(fieldsOf(form))
        }
      >
        {isPending ? working : label}
      </button>
      {data && children(data)}
    </>
  );
}
