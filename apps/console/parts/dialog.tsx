import {
  createContext,
  isValidElement,
  use,
  useEffect,
  useId,
  useRef,
  useState,
  type ReactElement,
  type ReactNode,
} from 'react';
import { NoAnswerError } from 'rollcall/client';
import { queries } from '../queries.ts';
import { type Fields, Form, FormProblem } from './form.tsx';

interface ModalProps {
  title: string;
  wide?: boolean;
  /** Keeps it open against Escape. */
  isLocked?: boolean;
  onClose: () => void;
  children: (close: () => void) => ReactNode;
}

function Modal({ title, wide, isLocked, onClose, children }: ModalProps): ReactNode {
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      className={wide ? 'wide' : undefined}
      onCancel={(event) => isLocked && event.preventDefault()}
      // A browser lets no page refuse a second Escape.
      onClose={({ currentTarget }) => (isLocked ? currentTarget.showModal() : onClose())}
    >
      {/* With the focus on its first button, a long list would open at its end. */}
      <h2 id={id} tabIndex={wide ? -1 : undefined}>
        {title}
      </h2>
      {children(() => dialog.current?.close())}
    </dialog>
  );
}

/** A button that opens a dialog to read. */
export function ViewDialog({
  opener,
  title,
  children,
}: {
  opener: string;
  title: string;
  children: ReactNode;
}): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button onClick={() => setOpen(true)}>{opener}</button>
      {isOpen && (
        <Modal title={title} wide onClose={() => setOpen(false)}>
          {(close) => (
            <div className="fields">
              {children}
              <div className="actions">
                <button onClick={close}>Close</button>
              </div>
            </div>
          )}
        </Modal>
      )}
    </>
  );
}

interface FormProps {
  title: string;
  look?: 'primary' | 'danger';
  /** The text of the button that submits. */
  verb: string;
  /** Handles the form. If it returns an element, such as a secret, that takes the form's place. */
  submit: (field: Fields, opened: Fields) => unknown;
  children: ReactNode;
}

const PATIENCE_MS = 15_000;
const MAYBE_DONE =
  'No answer from Rollcall. The change may have been made, so look before you try again.';

function FormModal({
  title,
  look,
  verb,
  submit,
  children,
  onClose,
}: FormProps & { onClose: () => void }): ReactNode {
  const [isWorking, setWorking] = useState(false);
  const [result, setResult] = useState<ReactElement>();
  const [isOverdue, setOverdue] = useState(false);
  const [isDone, setDone] = useState(false);
  const actions = useRef<HTMLDivElement>(null);
  useEffect(() => void (isDone && actions.current?.closest('dialog')?.close()), [isDone]);
  useEffect(() => {
    if (isWorking || result) return undefined;
    addEventListener('hashchange', onClose);
    return () => removeEventListener('hashchange', onClose);
  }, [isWorking, result, onClose]);

  async function send(field: Fields, opened: Fields): Promise<void> {
    if (result || isDone) return;
    setWorking(true);
    const patience = setTimeout(() => setOverdue(true), PATIENCE_MS);
    try {
      const returned = await submit(field, opened);
      if (isValidElement(returned)) setResult(returned);
      else setDone(true);
    } catch (error) {
      throw error instanceof NoAnswerError ? new Error(MAYBE_DONE) : error;
    } finally {
      clearTimeout(patience);
      setOverdue(false);
      setWorking(false);
      void queries.invalidateQueries();
    }
  }
  return (
    <Modal title={title} isLocked={isWorking} onClose={onClose}>
      {(close) => (
        <Form className="fields" aria-busy={isWorking} onFields={send}>
          {result ?? children}
          <FormProblem />
          {isOverdue && (
            <p className="notice" role="status">
              No answer yet. If you stop waiting, the change may still be made.
            </p>
          )}
          <div ref={actions} className="actions">
            {/* A request that was sent cannot be called back. */}
            <button
              type="button"
              disabled={isWorking && !isOverdue}
              onClick={isWorking ? onClose : close}
            >
              {result ? 'Close' : isOverdue ? 'Stop waiting' : 'Cancel'}
            </button>
            {!result && (
              <button
                className={look === 'danger' ? 'primary danger' : 'primary'}
                aria-disabled={isWorking}
              >
                {isWorking ? 'Working…' : verb}
              </button>
            )}
          </div>
        </Form>
      )}
    </Modal>
  );
}

const OpenContext = createContext<(form: FormProps) => void>(() => {});

/** Holds the open form, so that it stays when the row that opened it goes. */
export function DialogHost({ children }: { children: ReactNode }): ReactNode {
  const [form, setForm] = useState<FormProps>();
  return (
    <OpenContext value={setForm}>
      {children}
      {form && <FormModal {...form} onClose={() => setForm(undefined)} />}
    </OpenContext>
  );
}

/**
 * A button that opens a form. The form keeps the props that it opened with, so what it confirms is what
 * was seen. A refusal is shown in the form, which keeps what was typed.
 */
export function Dialog({ opener, ...form }: FormProps & { opener: string }): ReactNode {
  const open = use(OpenContext);
  return (
    <button className={form.look} onClick={() => open(form)}>
      {opener}
    </button>
  );
}
