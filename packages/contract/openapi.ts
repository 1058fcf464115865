import { z } from 'zod';
import { problemSchema } from './errors.ts';
import { type Endpoint, loginRoutes, type Route, routes, splitRoute } from './routes/index.ts';

type JsonSchema = z.core.JSONSchema.JSONSchema;

/** The OpenAPI 3.1 description of the route table. */
export function openApiDocument(): object {
  const schemas: Record<string, JsonSchema> = {};

  /** Converts a schema, moving its named parts to the document's components. */
  function convert(schema: z.ZodType, io: 'input' | 'output'): JsonSchema {
    const { $defs, properties } = z.toJSONSchema(z.object({ root: schema }), {
      io,
      override: ({ jsonSchema }) => {
        // Replies gain fields over time, so a client must not refuse unknown ones.
        if (io === 'output' && jsonSchema.additionalProperties === false) {
          delete jsonSchema.additionalProperties;
        }
      },
    });
    Object.assign(schemas, $defs);
    return typeof properties?.root === 'object' ? properties.root : {};
  }

  const content = (type: string, schema: z.ZodType, io: 'input' | 'output'): object => ({
    [type]: { schema: convert(schema, io) },
  });

  function parameters(route: Endpoint): object[] {
    const text = { type: 'string' };
    const query = route.query ? convert(route.query, 'input').properties : {};
    return [
      ...(route.at.includes('{name}')
        ? [{ name: 'name', in: 'path', required: true, schema: text }]
        : []),
      ...Object.entries(query ?? {}).map(([name, schema]) => ({ name, in: 'query', schema })),
      ...(route.headers ?? []).map((name) => ({ name, in: 'header', schema: text })),
    ];
  }

  const operation = (operationId: string, route: Endpoint | Route): object => ({
    operationId,
    summary: route.summary,
    ...('needs' in route ? { description: `Needs: ${route.needs}.` } : { security: [] }),
    parameters: parameters(route),
    requestBody: route.body && {
      required: true,
      content: content('application/json', route.body, 'input'),
    },
    responses: {
      [route.status ?? 200]: {
        description: 'Success',
        content: content(route.stream ?? 'application/json', route.response, 'output'),
      },
      default: {
        description: 'A refusal',
        content: content('application/problem+json', problemSchema, 'output'),
      },
    },
  });

  const paths: Record<string, object> = {};
  for (const [name, route] of Object.entries({ ...routes, ...loginRoutes })) {
    const { method, path } = splitRoute(route);
    paths[path] = { ...paths[path], [method.toLowerCase()]: operation(name, route) };
  }

  const document = {
    openapi: '3.1.0',
    info: { title: 'Rollcall', version: 'v1' },
    security: [{ bearer: [] }],
    paths,
    components: { securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } }, schemas },
  };
  return JSON.parse(
    JSON.stringify(document).replaceAll('"#/$defs/', '"#/components/schemas/'),
  ) as object;
}
