import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { mergeKubeconfig } from './merge.ts';

const owner = 'rollcall:default@rollcall.example.com';
const fleetOf = (...names) => ({
  'current-context': names[0],
  users: [{ name: 'rollcall:default', user: { exec: { command: 'rollcall' } } }],
  contexts: names.map((name) => ({ name, context: { cluster: name, user: 'rollcall:default' } })),
  clusters: names.map((name) => ({
    name,
    cluster: { server: `https://rollcall.example.com/k8s/default/${name}` },
  })),
});
const merge = (text, names, options) =>
  mergeKubeconfig(text, fleetOf(...names), {
    owner,
    taken: new Set(),
    prune: true,
    reaches: () => true,
    ...options,
  });
const read = ({ text }) => parse(text, { version: '1.1' });
const namesIn = (merged, section) => read(merged)[section].map(({ name }) => name);

const OWN = `# My clusters
apiVersion: v1
kind: Config
current-context: prod
preferences: {}
clusters:
  - name: prod
    cluster:
      server: https://10.0.0.1 # the old one
      insecure-skip-tls-verify: yes
contexts:
  - name: prod
    context:
      cluster: prod
      user: "007"
users:
  - name: "007"
    user:
      token: 0123e4
`;

test("every line of a person's own file stays, and a name that is taken gets a longer one", () => {
  const merged = merge(OWN, ['prod', 'no', 'other'], { taken: new Set(['other']) });
  expect(merged.text.split('\n')).toEqual(expect.arrayContaining(OWN.split('\n')));
  expect(namesIn(merged, 'contexts')).toEqual(['prod', `${owner}/prod`, 'no', `${owner}/other`]);
  expect(read(merged)['current-context']).toBe('prod');
  expect(merge(merged.text, ['prod', 'no', 'other'], { taken: new Set(['other']) }).text).toBe(
    merged.text,
  );
});

test("a later merge removes the clusters that are gone, and keeps the person's edits and own contexts", () => {
  const config = { ...read(merge('', ['a', 'b', 'c', 'rollcall:hub'])), port: 8080 };
  expect(config['current-context']).toBe('a');
  config.contexts[1].context.namespace = 'mine';
  config.contexts[2].name = 'renamed';
  const text = JSON.stringify(config);

  const merged = merge(text, ['b', 'rollcall:hub']);
  expect(merged.removed).toEqual(['a']);
  expect(JSON.parse(merged.text).port).toBe(8080);
  expect(JSON.parse(merged.text).contexts).toEqual(config.contexts.slice(1));
  expect(namesIn(merged, 'clusters').sort()).toEqual([
    `${owner}/b`,
    `${owner}/c`,
    `${owner}/rollcall:hub`,
  ]);
  expect(read(merged)['current-context']).toBe('rollcall:hub');
  expect(namesIn(merge(text, ['b'], { prune: false }), 'contexts')).toEqual([
    'a',
    'b',
    'renamed',
    'rollcall:hub',
  ]);
  expect(namesIn(merge(text, ['b'], { owner: 'rollcall:other@host' }), 'contexts')).toEqual([
    'a',
    'b',
    'renamed',
    'rollcall:hub',
    'rollcall:other@host/b',
  ]);
});

test.each([
  '',
  '# Nothing yet\n',
  '---\n',
  'clusters: null\ncontexts: []\nusers:\ncurrent-context: ""\n',
])('%j is an empty kubeconfig', (text) => {
  expect(read(merge(text, ['123']))).toMatchObject({
    'current-context': '123',
    contexts: [{ name: '123' }],
  });
});

test.each(['- a', 'contexts: a', 'users: [{token: secret', 'a: 1\n---\nb: 2'])(
  '%j is refused, and not quoted',
  (text) => {
    expect(() => merge(text, ['a'])).toThrow(/^(?!.*secret).*Repair it/);
  },
);

test('a context follows its grant to another namespace, but keeps one that is still allowed', () => {
  const fleet = fleetOf('a');
  const mergeIn = (text, namespace, allowed) => {
    fleet.contexts[0].context.namespace = namespace;
    return mergeKubeconfig(text, fleet, {
      owner,
      taken: new Set(),
      reaches: (name) => allowed.includes(name),
    });
  };
  const { text } = mergeIn('', 'shop', ['shop']);
  const namespaceAfter = (allowed) =>
    read(mergeIn(text, 'cart', allowed)).contexts[0].context.namespace;
  expect([namespaceAfter(['cart']), namespaceAfter(['cart', 'shop'])]).toEqual(['cart', 'shop']);
});

test("kubectl's indentation, CRLF and a closing --- are no obstacle", () => {
  const text = `${OWN.replace(/^ {2}/gm, '')}---\n`.replaceAll('\n', '\r\n');
  expect(merge(text, ['a']).text).toContain(text.slice(0, text.indexOf('contexts:')));
});
