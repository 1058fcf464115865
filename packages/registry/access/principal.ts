import { type Clearance, type Reach, type Role, roles, RollcallError } from '#contract';

/** Who is calling. The bearer token alone decides all of it. */
export interface Principal extends Reach {
  org: string;
  actor: string;
  role: Role;
  operator: boolean;
  expires: Date | null;
  /** The name of the API token, if that is what it is. */
  token?: string;
}

export function authorize(principal: Principal, needs: Clearance, action = 'This'): void {
  if (needs === 'operator') {
    if (principal.operator) return;
    throw new RollcallError('forbidden', `${action} is for the operator. Use the root token.`);
  }
  if (roles.indexOf(principal.role) >= roles.indexOf(needs)) return;
  throw new RollcallError(
    'forbidden',
    `${action} needs the role ${needs}, and this token has ${principal.role}. Ask an admin.`,
  );
}
