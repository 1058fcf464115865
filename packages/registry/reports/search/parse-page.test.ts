import { expect, test } from 'vitest';
import { parsePage } from './parse-page.ts';

const type = { apiVersion: 'v1', kind: 'Pod' };
function linesOf(reply, query = {}) {
  const body = Buffer.from(typeof reply === 'string' ? reply : JSON.stringify(reply));
  const page = parsePage(body, { cluster: 'a', type, query, isOne: false });
  return page?.lines
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

test.each([
  ['plain', { manager: 'kubelet' }],
  ['a bracket in a name', { manager: 'a]}},"x":[' }],
  ['a list in a key', { fieldsV1: { 'k:{"ports":[80]}': {} } }],
  ['a nested list', { fieldsV1: { list: [[1], 2] } }],
])('a table keeps its rows whatever managedFields hold: %s', (_, entry) => {
  const rows = ['é "managedFields":[1]', 'b'].map((cell, index) => ({
    cells: [cell],
    object: {
      metadata: { name: `pod-${index}`, managedFields: [entry, entry], namespace: 'shop' },
    },
  }));
  const table = { kind: 'Table', columnDefinitions: [{ name: 'Note' }], rows };
  expect(linesOf(table, { columns: 'default' })[0].table.rows).toEqual([
    { name: 'pod-0', namespace: 'shop', cells: ['é "managedFields":[1]'] },
    { name: 'pod-1', namespace: 'shop', cells: ['b'] },
  ]);
});

test('an image is found in any container of any template, and by digest, but not in other text', () => {
  const items = Object.entries({
    init: { spec: { initContainers: [{ image: 'Log4j:2' }] } },
    cron: {
      spec: { jobTemplate: { spec: { template: { spec: { containers: [{ image: 'log4j' }] } } } } },
    },
    digest: { status: { containerStatuses: [{ imageID: 'log4j@sha256:00' }] } },
    log4j: { spec: { containers: [{ name: 'log4j', image: 'nginx', args: ['log4j'] }] } },
  }).map(([name, body]) => ({ metadata: { name, labels: { image: 'log4j' } }, ...body }));
  const found = linesOf({ items }, { image: 'LOG4J' }).map(({ object }) => object.metadata.name);
  expect(found).toEqual(['init', 'cron', 'digest']);
});

test.each([
  ['no list', '{}'],
  ['an object with no name', '{"items":[null]}'],
  ['half a list', '{"items":[{"metadata":{"name":"a"}}'],
  [
    'endless nesting',
    `{"items":[{"metadata":{"name":"a"},"spec":${'['.repeat(1e5)}${']'.repeat(1e5)}}]}`,
  ],
])('a reply with %s is not taken for an empty one', (_, reply) => {
  expect(linesOf(reply)).toBeUndefined();
});
