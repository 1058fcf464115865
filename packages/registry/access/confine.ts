// The checks that keep a call within the scope, the selector and the namespaces of its caller.
import { type Labels, RollcallError, selectorImplies, fieldError } from '#contract';
import { excessOver, inScope, outlasts, reachOf, type Rights } from './rights.ts';

/** The subject of a sentence about some rights. */
export const holderOf = ({ grant }: Rights): string =>
  grant ? `Your grant ${grant.name}` : 'This token';

const otherRights = ({ grant }: Rights): string => (grant ? 'Ask an admin.' : 'Use another token.');

/** A refusal because the rights are for other clusters. */
export class OutOfScope extends RollcallError {
  constructor(message: string, field?: string) {
    super('forbidden', message, { fields: field ? [{ field, message }] : undefined });
  }
}

export const outOfReach = (
  rights: Rights,
  cause: string,
  remedy = otherRights(rights),
  field?: string,
): OutOfScope =>
  new OutOfScope(
    `${holderOf(rights)} reaches only clusters with ${reachOf(rights)}, and ${cause}. ${remedy}`,
    field,
  );

export const outOfScope = (
  rights: Rights,
  cause: string,
  remedy = otherRights(rights),
  field?: string,
): OutOfScope =>
  new OutOfScope(
    `${holderOf(rights)} has the scope ${rights.scope}, and ${cause}. ${remedy}`,
    field,
  );

/** Throws `forbidden` unless the rights may change a cluster. */
export function checkScope(rights: Rights, cluster: { name: string; labels: Labels }): void {
  if (!inScope(rights, cluster.labels)) throw outOfScope(rights, `${cluster.name} lies outside it`);
}

/** The same for something that applies to every cluster that a selector could ever match. */
export function checkSelectorInScope(
  rights: Rights,
  selector: string,
  what: string,
  field = 'selector',
): void {
  if (selectorImplies(selector, rights.scope)) return;
  throw outOfScope(
    rights,
    `${what} may apply to other clusters`,
    `Its selector must include ${rights.scope}.`,
    field,
  );
}

/** Throws `forbidden` unless the rights reach a namespace or, for undefined, all of them. */
export function checkNamespace(rights: Rights, namespace: string | undefined, what: string): void {
  const { namespaces } = rights;
  if (namespaces.length === 0 || namespaces.includes(namespace ?? '')) return;
  throw new RollcallError(
    'forbidden',
    `${holderOf(rights)} reaches only the namespaces ${namespaces.join(', ')}, and ${what} may use others. ` +
      otherRights(rights),
  );
}

/** The same for a list of namespaces, where an empty one is all. */
export function checkNamespaces(rights: Rights, namespaces: string[], what: string): void {
  for (const name of namespaces.length > 0 ? namespaces : [undefined])
    checkNamespace(rights, name, what);
}

/** Nobody gives a token or a grant more than they have, in any respect or for longer. */
export function checkGives(maker: Rights, given: Rights): void {
  const refuse = (has: string, remedy: string): RollcallError =>
    new RollcallError('forbidden', `${holderOf(maker)} ${has}. ${remedy}`);
  if (
    !selectorImplies(given.scope, maker.scope) ||
    !selectorImplies(reachOf(given), maker.selector)
  )
    throw outOfReach(
      maker,
      'cannot give rights on others',
      `The scope must include ${reachOf(maker)}.`,
      'scope',
    );
  if (maker.until && outlasts(given, maker)) {
    throw fieldError(
      'expires',
      `${holderOf(maker)} expires at ${maker.until.toISOString()} and cannot make one that outlives it. Give an earlier expiry.`,
      'forbidden',
    );
  }
  const excess = excessOver(maker, given);
  if (excess === 'role' || excess === 'gateway')
    throw refuse(
      `has ${excess} ${maker[excess]} and cannot make one with ${given[excess]}`,
      otherRights(maker),
    );
  if (excess === 'namespaces')
    throw refuse(
      `reaches only the namespaces ${maker.namespaces.join(', ')}`,
      'List some of them.',
    );
  if (excess === 'kubernetesGroups') {
    const own = maker.kubernetesGroups.join(', ');
    throw own
      ? refuse(`can give only its own Kubernetes groups, ${own}`, 'List some of them.')
      : refuse(
          'has no Kubernetes groups to give',
          'Ask an admin that has no scope, selector or namespaces.',
        );
  }
}
