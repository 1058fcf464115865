import { useMutation, useQueryClient } from '@tanstack/react-query';
import { useEffect, useId, useRef, useState, type ReactNode } from 'react';
import { Field, Form, type Fields } from './fields.tsx';
import { Problem } from './page.tsx';

interface Props {
  /** The text of the button that opens it. */
  opener: string;
  title: string;
  look?: 'primary' | 'danger';
  /** The text of the button that submits. Without `submit`, the dialog only shows its children. */
  verb?: string;
  /** Handles the form. If it returns a string, the dialog shows that once, as a secret. */
  submit?: (field: Fields) => unknown;
  /** Shows that string in place of a field. */
  showSecret?: (secret: string) => ReactNode;
  children: ReactNode;
}

const secretField = (secret: string): ReactNode => (
  <Field
    label="Copy this now. It is shown only once."
    value={secret}
    readOnly
    autoFocus
    onFocus={({ target }) => target.select()}
  />
);

function Modal({
  title,
  look,
  verb,
  submit,
  showSecret = secretField,
  children,
  onClose,
}: Props & { onClose: () => void }): ReactNode {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  const queries = useQueryClient();
  const { mutate, data, error, isPending } = useMutation({
    mutationFn: (field: Fields) => Promise.resolve(submit?.(field)),
    onSuccess(result) {
      if (typeof result !== 'string') close();
      void queries.invalidateQueries();
    },
  });
  const secret = typeof data === 'string' ? data : undefined;
  const canSubmit = submit && !secret;

  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      onClose={onClose}
      className={submit ? undefined : 'wide'}
    >
      <Form onFields={(field) => canSubmit && !isPending && mutate(field)}>
        <h2 id={id}>{title}</h2>
        {secret ? showSecret(secret) : children}
        <Problem error={error} />
        <div className="actions">
          <button type="button" onClick={close}>
            {canSubmit ? 'Cancel' : 'Close'}
          </button>
          {canSubmit && (
            <button
              className={look === 'danger' ? 'primary danger' : 'primary'}
              aria-disabled={isPending}
            >
              {isPending ? 'Working…' : verb}
            </button>
          )}
        </div>
      </Form>
    </dialog>
  );
}

/** A button that opens a form. A refusal is shown in the form, which keeps what was typed. */
export function Dialog(props: Props): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button className={props.look} onClick={() => setOpen(true)}>
        {props.opener}
      </button>
      {open && <Modal {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
