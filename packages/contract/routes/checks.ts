import { z } from 'zod';
import * as checks from '../checks.ts';
import { dryRunQuerySchema, removedSchema, type Route } from './route.ts';

export const checkRoutes = {
  createCheck: {
    at: 'POST /v1/checks',
    summary: 'Define a check, which gives each matching cluster the condition check/NAME',
    needs: 'admin',
    query: dryRunQuerySchema,
    body: checks.checkRequestSchema,
    status: 201,
    response: checks.checkSchema,
  },
  listChecks: {
    at: 'GET /v1/checks',
    summary: 'List the checks that the org has defined',
    needs: 'viewer',
    response: z.object({ checks: z.array(checks.checkSchema) }),
  },
  getCheck: {
    at: 'GET /v1/checks/{name}',
    summary: 'Get a check',
    needs: 'viewer',
    response: checks.checkSchema,
  },
  updateCheck: {
    at: 'PATCH /v1/checks/{name}',
    summary: 'Change a check',
    needs: 'admin',
    query: dryRunQuerySchema,
    body: checks.checkPatchSchema,
    response: checks.checkSchema,
  },
  removeCheck: {
    at: 'DELETE /v1/checks/{name}',
    summary: 'Remove a check and its conditions, which resolves its alerts',
    needs: 'admin',
    response: removedSchema,
  },
  testCheck: {
    at: 'POST /v1/checks/{name}/test',
    summary: 'Run a check now, and store nothing',
    needs: 'admin',
    body: checks.checkTestRequestSchema.default({}),
    response: checks.checkTestSchema,
  },
} as const satisfies Record<string, Route>;
