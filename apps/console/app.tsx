import { QueryClientProvider } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Connecting, SignIn } from './pages/sign-in.tsx';
import { queries } from './queries.ts';
import { SessionContext } from './session.ts';
import { Shell } from './shell.tsx';
import { useSignInState } from './sign-in-state.ts';

export function App(): ReactNode {
  const state = useSignInState();
  return (
    <QueryClientProvider client={queries}>
      {state.step === 'connecting' && <Connecting error={state.error} />}
      {state.step === 'signedOut' && <SignIn error={state.error} />}
      {state.step === 'signedIn' && (
        <SessionContext value={state.session}>
          <Shell />
        </SessionContext>
      )}
    </QueryClientProvider>
  );
}
