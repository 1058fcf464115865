import { createContext, use } from 'react';
import {
  holdsRole,
  type Labels,
  type Role,
  type RollcallClient,
  type Whoami,
} from 'rollcall/client';
import type { Credential } from './credentials.ts';

export interface Session {
  credential: Credential;
  client: RollcallClient;
  caller: Whoami;
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  const session = use(SessionContext);
  if (!session) throw new Error('Nobody is signed in.');
  return session;
}

/** Whether the caller has a role anywhere or, given its labels, on one cluster. */
export const useHasRole = (needs: Exclude<Role, 'viewer'>, labels?: Labels): boolean =>
  holdsRole(useSession().caller, needs, labels);
