import { z } from 'zod';
import * as access from '../access.ts';
import { whoamiSchema } from '../grants.ts';
import { removedSchema, type Route } from './route.ts';

export const accessRoutes = {
  whoami: {
    at: 'GET /v1/whoami',
    summary: "Show the caller's org, rights and grants",
    needs: 'viewer',
    response: whoamiSchema,
  },
  createToken: {
    at: 'POST /v1/tokens',
    summary: 'Create an API token',
    needs: 'admin',
    body: access.tokenRequestSchema,
    status: 201,
    response: access.newTokenSchema,
  },
  listTokens: {
    at: 'GET /v1/tokens',
    summary: 'List API tokens',
    needs: 'admin',
    response: z.object({ tokens: z.array(access.tokenSchema) }),
  },
  revokeToken: {
    at: 'DELETE /v1/tokens/{name}',
    summary: 'Revoke an API token and end its open watches',
    needs: 'admin',
    response: removedSchema,
  },
  createOrg: {
    at: 'POST /v1/orgs',
    summary: 'Create an org and its first admin token',
    needs: 'operator',
    body: access.orgRequestSchema,
    status: 201,
    response: access.newOrgSchema,
  },
  listOrgs: {
    at: 'GET /v1/orgs',
    summary: 'List orgs',
    needs: 'operator',
    response: z.object({ orgs: z.array(access.orgSchema) }),
  },
  updateOrg: {
    at: 'PATCH /v1/orgs/{name}',
    summary: 'Change the ranges granted to an org',
    needs: 'operator',
    body: access.orgPatchSchema,
    response: access.orgSchema,
  },
  replaceOrgToken: {
    at: 'POST /v1/orgs/{name}/tokens',
    summary: "Revoke an org's token named admin and issue a new one",
    needs: 'operator',
    status: 201,
    response: access.newTokenSchema,
  },
} as const satisfies Record<string, Route>;
