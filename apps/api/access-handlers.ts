import type { accessRoutes } from '#contract';
import type { Registry } from '#registry';
import * as access from '#registry/access';
import type { Handlers } from './mount-routes.ts';

export const accessHandlers = (registry: Registry): Handlers<typeof accessRoutes> => ({
  whoami({ principal }) {
    const { org, actor, actorName, role, gateway, selector, groups, held } = principal;
    const grants = groups && held.flatMap(({ grant }) => grant ?? []);
    const limits = access.statedLimits(principal);
    return Promise.resolve({
      org,
      actor,
      actorName,
      role,
      gateway,
      selector,
      ...limits,
      expires: principal.until?.toISOString(),
      groups,
      grants,
    });
  },

  createToken: ({ principal, body }) => access.createToken(registry, principal, body),

  listTokens: async ({ org }) => ({ tokens: await access.listTokens(registry, org) }),

  revokeToken: async ({ principal, name }) => ({
    removed: await access.revokeToken(registry, principal, name),
  }),

  createOrg: ({ principal, body }) => access.createOrg(registry, principal, body),

  listOrgs: async () => ({ orgs: await access.listOrgs(registry) }),

  updateOrg: ({ principal, name, body: { allowedCidrs } }) =>
    access.grantRanges(registry, principal, name, allowedCidrs === null ? [] : allowedCidrs),

  replaceOrgToken: ({ principal, name }) => access.replaceFirstToken(registry, principal, name),
});
