export * from './authenticate.ts';
export { createOrg, grantRanges, listOrgs, policyFor, replaceFirstToken } from './orgs.ts';
export * from './principal.ts';
export { createToken, listTokens, revokeToken } from './tokens.ts';
export { LINK_HOURS, signInLink } from './sign-in-link.ts';
