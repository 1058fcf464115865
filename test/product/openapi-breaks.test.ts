import { expect, test } from 'vitest';
import { openApiDocument } from '#contract';
import { breakingChanges } from '../support/openapi-breaks.ts';

const released = openApiDocument();

/** The breaking changes after `edit` has changed parts of a copy of the document. */
function breaksAfter(edit) {
  const current = structuredClone(released);
  edit({
    paths: current.paths,
    query: current.paths['/v1/clusters'].get.parameters,
    body: current.paths['/v1/tokens'].post.requestBody.content['application/json'].schema,
    reply: current.components.schemas.Condition,
  });
  return breakingChanges(released, current);
}

test.each([
  ['get /v1/alerts is gone', ({ paths }) => delete paths['/v1/alerts']],
  ['get /v1/clusters query', ({ query }) => query.pop()],
  ['is newly required', ({ query }) => (query[0].required = true)],
  ['body.role is gone', ({ body }) => delete body.properties.role],
  ['body: extra is newly required', ({ body }) => body.required.push('extra')],
  ['body.role: the value', ({ body }) => body.properties.role.enum.pop()],
  ['body.name: lower maxLength', ({ body }) => (body.properties.name.maxLength = 1)],
  ['conditions[].reason is gone', ({ reply }) => delete reply.properties.reason],
  ['may now be absent', ({ reply }) => reply.required.pop()],
  ['the value Unknown is gone', ({ reply }) => reply.properties.status.enum.pop()],
  ['reason may now be null', ({ reply }) => (reply.properties.reason.type = ['string', 'null'])],
  ['can no longer be string', ({ reply }) => (reply.properties.reason.type = 'integer')],
])('the comparison of OpenAPI files reports "%s"', (expected, edit) => {
  expect(breaksAfter(edit)).toContainEqual(expect.stringContaining(expected));
});

test('the comparison of OpenAPI files allows additions', () => {
  const breaks = breaksAfter(({ paths, query, body, reply }) => {
    paths['/v1/new'] = paths['/v1/alerts'];
    query.push({ name: 'new', in: 'query', schema: { type: 'string' } });
    body.properties.new = reply.properties.new = { type: 'string' };
    body.properties.role.enum.push('new');
    reply.required.push('new');
  });
  expect(breaks).toEqual([]);
});
