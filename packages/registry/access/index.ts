export { type Authenticate, createAuthenticator } from './authenticate.ts';
export { createGrant, getGrant, listGrants, removeGrant, updateGrant } from './grants.ts';
export { Logins, portInState } from './login.ts';
export { recordMapping } from './mapping.ts';
export { createOrg, grantRanges, listOrgs, policyFor, replaceFirstToken } from './orgs.ts';
export { clearedFor, type Principal, underAnyRights } from './principal.ts';
export type { Rights } from './rights.ts';
export { LINK_HOURS, signInLink } from './sign-in-link.ts';
export { createToken, listTokens, revokeToken, statedLimits } from './tokens.ts';
