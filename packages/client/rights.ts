import {
  type AccessEntry,
  type GatewayLevel,
  type GrantTerms,
  hasRole,
  type Limits,
  parseSelector,
  type Labels,
  type Role,
  selectorImplies,
  type Whoami,
} from '#contract';

/** A caller's base rights, and then those of each of its grants. */
export const rightsOf = (
  caller: Whoami,
): ({ role: Role; gateway: GatewayLevel; expires?: string | null } & Partial<Limits>)[] => [
  caller,
  ...(caller.grants ?? []),
];

/** Whether any of a caller's rights give it access through the gateway. */
export const mayUseGateway = (caller: Whoami): boolean =>
  rightsOf(caller).some(({ gateway }) => gateway !== 'none');

/** The scopes in which a caller has a role. The empty one is the whole org. */
const scopesOf = (caller: Whoami, role: Role): string[] =>
  rightsOf(caller).flatMap((rights) => (hasRole(rights, role) ? (rights.scope ?? '') : []));

/**
 * Whether a caller has a role somewhere, on a cluster with some labels, or on every cluster that a
 * selector can match. It says what to offer. The server decides.
 *
 * @example
 * if (holdsRole(await client.call('whoami', {}), 'editor', cluster.labels)) showRemoveButton();
 */
export function holdsRole(caller: Whoami, role: Role, on?: Labels | string): boolean {
  return scopesOf(caller, role).some(
    (scope) =>
      on === undefined ||
      (typeof on === 'string' ? selectorImplies(on, scope) : parseSelector(scope)(on)),
  );
}

/** An actor, with the readable name of a person beside it. */
export const describeActor = ({
  actor,
  actorName,
}: {
  actor: string;
  actorName?: string;
}): string => (actorName ? `${actor} (${actorName})` : actor);

/** Whom a grant names, such as `ann, group shop-devs`. */
export const describeMembers = ({ users, groups }: { users: string[]; groups: string[] }): string =>
  [...users, ...groups.map((group) => `group ${group}`)].join(', ');

/** Who holds an entry of a cluster's access list. */
export function describeHolder(entry: AccessEntry): string {
  if (entry.kind === 'root') return 'root';
  if (entry.kind === 'token') return `token:${entry.name}`;
  return entry.kind === 'mapping' && entry.name === '*'
    ? 'anyone who signs in'
    : describeMembers(entry);
}

/** Why an entry of a cluster's access list applies. */
export function describeCause({ kind, name, scope, reason, givenBy }: AccessEntry): string {
  if (!givenBy)
    return kind === 'root' ? "the operator's root token" : "the operator's OIDC mapping";
  return `${kind} ${name} on ${scope || 'all clusters'}, from ${describeActor(givenBy)}${reason && `: ${reason}`}`;
}

/** What a grant gives, in one line for a person. */
export function describeGrant(grant: GrantTerms): string {
  const { role, gateway, scope, namespaces, expires } = grant;
  const where = `${namespaces.length > 0 ? namespaces.join(', ') : 'all namespaces'} of ${scope ? `the clusters with ${scope}` : 'all clusters'}`;
  return `${describeMembers(grant)}: ${role} and gateway ${gateway} in ${where}, ${expires ? `until ${expires}` : 'with no end'}`;
}
