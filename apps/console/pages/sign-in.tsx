import { useMutation, useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { callLogin } from 'rollcall/client';
import mark from '../mark.svg';
import { Field, Form, type Fields } from '../parts/fields.tsx';
import { Problem } from '../parts/page.tsx';
import { keepToken, signIn, type Session } from '../session.ts';
import { serverUrl, startSso } from '../sso.ts';

export function SignIn({
  error,
  onSignedIn,
}: {
  error?: Error;
  onSignedIn: (session: Session) => void;
}): ReactNode {
  const [keep, setKeep] = useState(false);
  const { data: methods } = useQuery({
    queryKey: ['login'],
    queryFn: () => callLogin(serverUrl(), 'getLogin'),
    retry: true,
  });
  const sso = useMutation({ mutationFn: () => startSso(keep) });
  const attempt = useMutation({
    async mutationFn(field: Fields) {
      const session = await signIn({ token: field('token') });
      keepToken(field('token'), keep);
      onSignedIn(session);
    },
  });
  return (
    <main className="sign-in">
      <Form className="card" onFields={attempt.mutate}>
        <h1 className="brand">
          <img src={mark} alt="" /> Rollcall
        </h1>
        <label className="check">
          <input
            type="checkbox"
            checked={keep}
            onChange={({ target }) => setKeep(target.checked)}
          />{' '}
          Stay signed in on this device
        </label>
        {methods?.sso && (
          <button type="button" className="primary" autoFocus onClick={() => sso.mutate()}>
            Sign in with SSO
          </button>
        )}
        <Field label="Token" name="token" type="password" required autoFocus />
        <Problem error={attempt.error ?? sso.error ?? error} />
        <button className={methods?.sso ? undefined : 'primary'}>Sign in</button>
        {!methods?.sso && (
          <p className="note">
            Open the link that <code>npm start</code> printed, or ask an admin to run{' '}
            <code>rollcall token create</code>.
          </p>
        )}
      </Form>
    </main>
  );
}
