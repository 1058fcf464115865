export { type Authenticate, createAuthenticator } from './authenticate.ts';
export { createOrg, grantRanges, listOrgs, policyFor, replaceFirstToken } from './orgs.ts';
export { authorize, type Principal } from './principal.ts';
export { LINK_HOURS, signInLink } from './sign-in-link.ts';
export { createToken, listTokens, revokeToken } from './tokens.ts';
