import { z } from 'zod';
import type { Role } from '../access.ts';

/** Who may call a route: a role or any stronger one, or the operator alone. */
export type Clearance = Role | 'operator';

export interface Endpoint {
  /** The method and the path, where `{name}` stands for a resource's name. */
  at: `${'GET' | 'POST' | 'PATCH' | 'DELETE'} /${string}`;
  summary: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** Request headers that the route honours. */
  headers?: readonly string[];
  status?: 201;
  /** The JSON reply or, for a stream, one of its items. */
  response: z.ZodType;
  /** The media type of a reply that is not JSON. */
  stream?: string;
}

/** An endpoint that takes a bearer token. */
export interface Route extends Endpoint {
  needs: Clearance;
}

export function splitRoute(route: Endpoint): { method: string; path: string } {
  const space = route.at.indexOf(' ');
  return { method: route.at.slice(0, space), path: route.at.slice(space + 1) };
}

export const removedSchema = z.object({ removed: z.boolean() });

export const dryRunQuerySchema = z.strictObject({
  dryRun: z
    .enum(['true', 'false'])
    .optional()
    .describe('Run every check and answer 200 with the result as it would be, storing nothing'),
});
