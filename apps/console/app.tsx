import { QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { useCallback, useEffect, useState, type ReactNode } from 'react';
import { type RollcallClient, RollcallError, type Whoami } from 'rollcall/client';
import { SignIn } from './pages/sign-in.tsx';
import { forgetToken, resumeSession, SessionContext, type Session } from './session.ts';
import { Shell } from './shell.tsx';

// networkMode is 'always' because a browser that believes itself offline may still reach a registry
// on loopback.
const queries = new QueryClient({
  defaultOptions: {
    queries: { retry: false, networkMode: 'always' },
    mutations: { networkMode: 'always', gcTime: 0 },
  },
});

export function App(): ReactNode {
  const [state, setState] = useState<{ session?: Session; error?: Error }>();
  const signOut = useCallback((error?: Error) => {
    if (!(error instanceof RollcallError && error.code === 'unavailable')) forgetToken();
    queries.clear();
    setState({ error });
  }, []);

  useEffect(() => {
    const resume = (): void =>
      void resumeSession().then((session) => setState({ session }), signOut);
    // A sign-in link pasted into an open tab changes only the hash, and does not reload the page.
    const onHashChange = (): void => void (location.hash.startsWith('#token=') && resume());
    resume();
    addEventListener('hashchange', onHashChange);
    return () => removeEventListener('hashchange', onHashChange);
  }, [signOut]);

  // Grants come and go, so what the caller may do is asked again as the log moves.
  const updateCaller = useCallback(
    (client: RollcallClient, caller: Whoami) =>
      setState((old) => (old?.session?.client === client ? { session: { client, caller } } : old)),
    [],
  );

  if (!state) return null;
  return (
    <QueryClientProvider client={queries}>
      {state.session ? (
        <SessionContext value={state.session}>
          <Shell signOut={signOut} updateCaller={updateCaller} />
        </SessionContext>
      ) : (
        <SignIn error={state.error} onSignedIn={(session) => setState({ session })} />
      )}
    </QueryClientProvider>
  );
}
