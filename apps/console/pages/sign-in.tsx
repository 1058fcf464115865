import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import mark from '../mark.svg';
import { Field, Form, type Fields } from '../parts/fields.tsx';
import { Problem } from '../parts/page.tsx';
import { keepToken, signIn, type Session } from '../session.ts';

export function SignIn({
  error,
  onSignedIn,
}: {
  error?: Error;
  onSignedIn: (session: Session) => void;
}): ReactNode {
  const attempt = useMutation({
    async mutationFn(field: Fields) {
      const session = await signIn(field('token'));
      keepToken(field('token'), field('keep') !== '');
      onSignedIn(session);
    },
  });
  return (
    <main className="sign-in">
      <Form className="card" onFields={attempt.mutate}>
        <h1 className="brand">
          <img src={mark} alt="" /> Rollcall
        </h1>
        <Field label="Token" name="token" type="password" required autoFocus />
        <label className="check">
          <input type="checkbox" name="keep" /> Stay signed in on this device
        </label>
        <Problem error={attempt.error ?? error} />
        <button className="primary">Sign in</button>
        <p className="note">
          Open the link that <code>npm start</code> printed, or ask an admin to run{' '}
          <code>rollcall token create</code>.
        </p>
      </Form>
    </main>
  );
}
