import { useEffect, useRef, useState, type ReactNode } from 'react';
import { Lines } from './fields.tsx';

interface Props {
  label: string;
  value: string;
  rows?: number;
  /** What it is for, and what to do with it. */
  children: ReactNode;
}

/** A secret that the server gives only once, with a button that copies it. A stray Escape does not lose it. */
export function Secret({ label, value, rows, children }: Props): ReactNode {
  const text = useRef<HTMLTextAreaElement>(null);
  const [outcome, setOutcome] = useState('');
  useEffect(() => {
    const keepOpen = (event: KeyboardEvent): void =>
      void (event.key === 'Escape' && event.preventDefault());
    addEventListener('keydown', keepOpen);
    return () => removeEventListener('keydown', keepOpen);
  }, []);
  function copy(): void {
    text.current?.select();
    // Unlike navigator.clipboard, this works on plain HTTP too.
    setOutcome(
      document.execCommand('copy') ? 'Copied.' : 'It is selected. Copy it with the keyboard.',
    );
  }
  return (
    <>
      <Lines
        ref={text}
        className="secret"
        label={`${label}. It is shown only once.`}
        {...{ value, rows }}
        readOnly
        autoFocus
        onFocus={({ target }) => target.select()}
      />
      <p>
        <button type="button" onClick={copy}>
          Copy
        </button>{' '}
        <span role="status">{outcome}</span>
      </p>
      <p>{children}</p>
    </>
  );
}
