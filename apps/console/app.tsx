import { QueryClient, QueryClientProvider } from '@tanstack/react-query';
import { useCallback, useEffect, useState, type ReactNode } from 'react';
import { RollcallError } from 'rollcall/client';
import { SignIn } from './pages/sign-in.tsx';
import { forgetToken, knownToken, SessionContext, signIn, type Session } from './session.ts';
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
    function resume(): void {
      const token = knownToken();
      if (token) signIn(token).then((session) => setState({ session }), signOut);
      else setState({});
    }
    // A sign-in link pasted into an open tab changes only the hash, and does not reload the page.
    const onHashChange = (): void => void (location.hash.startsWith('#token=') && resume());
    resume();
    addEventListener('hashchange', onHashChange);
    return () => removeEventListener('hashchange', onHashChange);
  }, [signOut]);

  if (!state) return null;
  return (
    <QueryClientProvider client={queries}>
      {state.session ? (
        <SessionContext value={state.session}>
          <Shell signOut={signOut} />
        </SessionContext>
      ) : (
        <SignIn error={state.error} onSignedIn={(session) => setState({ session })} />
      )}
    </QueryClientProvider>
  );
}
