import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { callLogin } from 'rollcall/client';
import { keptCredential } from '../credentials.ts';
import mark from '../mark.svg';
import { useAction } from '../parts/action.ts';
import { Check, Field } from '../parts/fields.tsx';
import { type Fields, Form, FormProblem } from '../parts/form.tsx';
import { Problem } from '../parts/page.tsx';
import { describeError } from '../parts/refusal.ts';
import { resumeSession, signInWithToken } from '../sign-in-state.ts';
import { serverUrl, startSso } from '../sso.ts';

const Brand = (): ReactNode => (
  <h1 className="brand">
    <img src={mark} alt="" /> Rollcall
  </h1>
);

export const Connecting = ({ error }: { error?: unknown }): ReactNode => (
  <main className="sign-in connecting">
    <div className="card fields">
      <Brand />
      <p role="status">{error ? `${describeError(error)} Trying again.` : 'Connecting…'}</p>
    </div>
  </main>
);

/** A sign-out or a refusal ends one sign-in, and the browser may keep another. */
function OtherSignIn(): ReactNode {
  const [kept, setKept] = useState(keptCredential);
  function forget(): void {
    kept?.forget();
    setKept(keptCredential());
  }
  return (
    kept && (
      <div className="notice fields">
        <p>This browser still remembers another sign-in.</p>
        <div className="actions">
          <button type="button" onClick={forget}>
            Forget it
          </button>
          <button type="button" onClick={() => void resumeSession()}>
            Use it
          </button>
        </div>
      </div>
    )
  );
}

export function SignIn(props: { error?: unknown }): ReactNode {
  const [keep, setKeep] = useState(false);
  const [error, setError] = useState(props.error);
  const { data: methods } = useQuery({
    queryKey: ['login'],
    queryFn: () => callLogin(serverUrl(), 'getLogin'),
  });
  const sso = useAction(() => startSso(keep).catch(setError));
  function submit(field: Fields): Promise<void> {
    setError(undefined);
    return signInWithToken(field('token'), keep);
  }
  return (
    <main className="sign-in">
      <Form className="card fields" onFields={submit}>
        <Brand />
        <OtherSignIn />
        <Check
          label="Stay signed in on this device"
          checked={keep}
          onChange={({ target }) => setKeep(target.checked)}
        />
        {methods?.sso && (
          <button type="button" className="primary" autoFocus onClick={() => sso.run()}>
            Sign in with SSO
          </button>
        )}
        <Field label="Token" name="token" type="password" required autoFocus />
        <Problem error={error} />
        <FormProblem />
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
