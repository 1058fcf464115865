import { type Clearance, hasRole, RollcallError } from '#contract';
import type { Author } from '../store/write.ts';
import { OutOfScope } from './confine.ts';
import { isLimitedInside, type Rights } from './rights.ts';

/** Who is calling, and the one set of rights that the call is judged by. */
export interface Principal extends Author, Rights {
  operator: boolean;
  /** When the bearer token expires. */
  expires: Date | null;
  /** The name of the API token, if that is what it is. */
  token?: string;
  /** The groups of a person. Undefined for any other caller. */
  groups?: string[];
  /** Whether only the mapping's `*` lets this person in. */
  isUnlisted?: boolean;
  /** Every set of rights that the caller holds: its base rights, and then its grants. */
  held: Rights[];
}

/** A caller that holds one set of rights. */
export const principalOf = (author: Author, rights: Rights): Principal => ({
  ...author,
  ...rights,
  operator: false,
  expires: null,
  held: [rights],
});

export function authorize(principal: Principal, needs: Clearance, action = 'This'): void {
  if (needs === 'operator') {
    if (principal.operator) return;
    throw new RollcallError('forbidden', `${action} is for the operator. Use the root token.`);
  }
  if (hasRole(principal, needs)) return;
  const { grant, groups, role } = principal;
  const has = grant ? `your grant ${grant.name} has` : groups ? 'you have' : 'this token has';
  throw new RollcallError(
    'forbidden',
    `${action} needs the role ${needs}, and ${has} ${role}. Ask an admin.`,
  );
}

/**
 * The caller under each set of its rights that has a clearance.
 * @throws `forbidden` if there is none
 */
export function clearedFor(principal: Principal, needs: Clearance): Principal[] {
  const cleared =
    needs === 'viewer' || needs === 'operator'
      ? []
      : principal.held.filter((rights) => hasRole(rights, needs));
  if (cleared.length > 0) return cleared.map((rights) => ({ ...principal, ...rights }));
  authorize(principal, needs);
  return [principal];
}

/**
 * Runs a command under each set of rights in turn, until one allows all of it. A command that
 * answers `forbidden` has stored nothing, so it can be tried again.
 */
export async function underAnyRights<Result>(
  principal: Principal,
  needs: Clearance,
  command: (principal: Principal) => Promise<Result>,
): Promise<Result> {
  const refusals: RollcallError[] = [];
  for (const cleared of clearedFor(principal, needs)) {
    try {
      return await command(cleared);
    } catch (error) {
      if (!(error instanceof RollcallError && error.code === 'forbidden')) throw error;
      refusals.push(error);
    }
  }
  // Rights that are for the right clusters have the most to say.
  throw refusals.reduce((best, next) => (best instanceof OutOfScope ? next : best));
}

/** For a change after which callers can act as a cluster's credential, with all its rights. */
export function checkWholeCredential(principal: Principal, action: string): void {
  authorize(principal, 'admin', action);
  if (!isLimitedInside(principal)) return;
  throw new RollcallError(
    'forbidden',
    `${action} needs an admin that has no namespaces or Kubernetes groups of its own. Ask one.`,
  );
}
