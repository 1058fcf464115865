import { createPrivateKey } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { base64, createCa } from '../../test/support/certificates.ts';
import {
  connectionFromKubeconfig,
  connectionFromStatic,
  KubeconfigRefused,
  parseKubeconfig,
} from './index.ts';

const now = new Date();
const token = 'planted-secret-0123456789';
const server = 'https://k8s.example.com:6443';
const [ca, otherCa] = [await createCa(), await createCa()];
const caData = base64(ca.cert);
const client = await ca.issue({ commonName: 'admin' });
const rsaClient = await ca.issue({ commonName: 'admin', rsa: true });
const expired = await ca.issue({ commonName: 'admin', notAfter: new Date('2020-02-03T04:05:06Z') });

const config = ({ cluster, user, name = 'prod', ...rest } = {}) => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': name,
  contexts: [{ name, context: { cluster: name, user: name } }],
  clusters: [{ name, cluster: { server, 'certificate-authority-data': caData, ...cluster } }],
  users: [{ name, user: { token, ...user } }],
  ...rest,
});
const yaml = (changes) => stringify(config(changes));
const withUser = (user) => yaml({ user: { token: undefined, ...user } });
const withCluster = (cluster) => yaml({ cluster });
const pair = ({ cert, key }) => ({
  'client-certificate-data': base64(cert),
  'client-key-data': base64(key),
});
const read = (text, options) =>
  connectionFromKubeconfig(text, { allowInsecureTls: false, now, ...options });

const laptop = config();
laptop.contexts.push(
  { name: 'eks', context: { cluster: 'prod', user: 'eks' } },
  { name: 'x' },
  null,
);
laptop.users.push({ name: 'eks', user: { exec: { command: 'aws' } } }, { name: 'x', user: [1] });
laptop.clusters.push({ name: 'old', cluster: { server: 'http://old' } });

const anchored = `
shared: &shared {server: "${server}"}
clusters: [{name: &name a, cluster: {<<: *shared, certificate-authority-data: ${caData}}}]
users: [{name: *name, user: {token: ${token}}}]
contexts: [{name: *name, context: {cluster: *name, user: *name}}]`;

describe('gives the same JSON as a clean file', () => {
  test.each([
    ['a BOM and CRLF', `\uFEFF${yaml().replaceAll('\n', '\r\n')}`],
    ['JSON', JSON.stringify(config())],
    ['JSON indented with tabs, after a BOM', `\uFEFF${JSON.stringify(config(), null, '\t')}`],
    ['anchors and merge keys', anchored],
    ['comments and document markers', `# mine\n---\n${yaml()}# end\n---\n`],
    ['an empty first document', `---\n---\n${yaml()}`],
    ['a repeated key', `kind: Config\n${yaml()}`],
    ['no apiVersion or kind', yaml({ apiVersion: undefined, kind: undefined })],
    ['an empty current-context', yaml({ 'current-context': '' })],
    ['no current-context', yaml({ 'current-context': undefined })],
    [
      'null and empty values, extensions and preferences',
      yaml({
        preferences: {},
        extensions: null,
        cluster: { extensions: [{ name: 'a' }], 'proxy-url': null, 'certificate-authority': '' },
        user: { 'as-user-extra': {}, 'as-groups': [], exec: null, 'auth-provider': null },
      }),
    ],
    ['insecure-skip-tls-verify: false', withCluster({ 'insecure-skip-tls-verify': false })],
    ['other contexts that are broken or use exec', stringify(laptop)],
    ['a name with ":", "/" and "@"', yaml({ name: 'arn:aws:eks:eu:1:cluster/a@b' })],
    ...['007', '1e3', 'true'].map((name) => [
      `the name ${name}`,
      yaml().replaceAll(': prod', `: ${name}`),
    ]),
    ['a token with a trailing newline', withUser({ token: `${token}\n` })],
    ['upper case and a trailing slash', withCluster({ server: ' HTTPS://K8S.example.com:6443/ ' })],
    [
      'folded base64',
      withCluster({ 'certificate-authority-data': caData.replace(/.{60}/g, '$&\n') }),
    ],
    [
      'a key and comments among the CAs',
      withCluster({ 'certificate-authority-data': base64(`# root\n${ca.key}${ca.cert}`) }),
    ],
    [
      'a CA with CRLF',
      withCluster({ 'certificate-authority-data': base64(ca.cert.replaceAll('\n', '\r\n')) }),
    ],
  ])('%s', (_, text) => {
    expect(JSON.stringify(read(text))).toBe(JSON.stringify({ server, caData, token }));
  });

  test('the same credential given statically', () => {
    const input = {
      keyData: base64(client.key),
      certData: base64(client.cert),
      token,
      caData,
      server,
    };
    expect(JSON.stringify(connectionFromStatic(input, { now }))).toBe(
      JSON.stringify(read(yaml({ user: pair(client) }))),
    );
  });

  test.each([
    ['sec1', client],
    ['pkcs1', rsaClient],
  ])('a %s key, as its PKCS#8 form', (type, { cert, key }) => {
    const legacy = createPrivateKey(key).export({ type, format: 'pem' });
    expect(read(withUser(pair({ cert, key: legacy })))).toEqual(
      read(withUser(pair({ cert, key }))),
    );
  });
});

describe('keeps', () => {
  test.each([
    [
      'https://rancher.example.com/k8s/clusters/c-1/',
      'https://rancher.example.com/k8s/clusters/c-1',
    ],
    ['https://k8s.example.com', 'https://k8s.example.com'],
    ['https://[::1]:6443', 'https://[::1]:6443'],
  ])('the server %s', (given, kept) => {
    expect(read(withCluster({ server: given })).server).toBe(kept);
  });

  test('several CAs, or none', () => {
    const both = base64(ca.cert + otherCa.cert);
    expect(read(withCluster({ 'certificate-authority-data': both })).caData).toBe(both);
    expect(read(withCluster({ 'certificate-authority-data': null }))).toEqual({ server, token });
  });

  test('the server name and proxy, unless the request overrides them', () => {
    const text = withCluster({
      'tls-server-name': 'Kube.Test',
      'proxy-url': 'SOCKS5://u:p@Gate:1/',
    });
    expect(read(text)).toMatchObject({
      tlsServerName: 'kube.test',
      proxyUrl: 'socks5://u:p@gate:1',
    });
    const overrides = { server: 'https://b', tlsServerName: 'c', proxyUrl: 'http://d:3128' };
    expect(read(text, overrides)).toMatchObject(overrides);
  });

  test('the context that the request names', () => {
    const text = stringify({ ...laptop, 'current-context': 'eks' });
    expect(read(text, { context: 'prod' })).toEqual({ server, caData, token });
  });

  test('insecure-skip-tls-verify where the operator allows it', () => {
    const text = withCluster({
      'insecure-skip-tls-verify': true,
      'certificate-authority-data': '',
    });
    expect(read(text, { allowInsecureTls: true })).toEqual({ server, token, insecure: true });
  });

  test('null lists as empty ones when only parsing', () => {
    expect(parseKubeconfig('clusters: null\ncontexts:\n')).toEqual({
      'current-context': '',
      clusters: [],
      contexts: [],
      users: [],
    });
  });
});

const levels = (line) => Array.from({ length: 30 }, (_, i) => line(i + 1, `*a${i}`)).join('\n');
const encrypted = createPrivateKey(client.key).export({
  type: 'pkcs8',
  format: 'pem',
  cipher: 'aes-128-cbc',
  passphrase: 'secret',
});

describe('refuses, with cause and remedy and no secret', () => {
  test.each([
    [
      'exec',
      withUser({ exec: { command: `/bin/aws --key a/${token}`, args: [token] } }),
      /exec plugin "aws".*cluster add --service-account/,
    ],
    [
      'auth-provider',
      yaml({ user: { 'auth-provider': { name: 'oidc', config: { 'id-token': token } } } }),
      /auth-provider plugin "oidc".*--service-account/,
    ],
    ...['client-certificate', 'client-key', 'tokenFile', 'token-file'].map((field) => [
      field,
      yaml({ user: { [field]: '/secret' } }),
      new RegExp(`"${field}" names a file.*rollcall cluster add.*--raw --flatten --minify`),
    ]),
    ['a CA file', withCluster({ 'certificate-authority': 'ca.crt' }), /names a file/],
    [
      'DATA+OMITTED',
      withCluster({ 'certificate-authority-data': 'DATA+OMITTED' }),
      /--raw was left/,
    ],
    ['REDACTED', withUser({ token: 'REDACTED' }), /--raw was left out/],
    [
      'no selection',
      stringify({ ...laptop, 'current-context': '' }),
      /selects none.*"prod", "eks"/,
    ],
    ['an unknown context', yaml({ 'current-context': 'de\0v' }), /no context named "dev".*"prod"/],
    ['an unknown user', yaml({ users: null }), /no user named "prod"/],
    [
      'two users of one name',
      yaml({ users: [{ name: 'prod' }, { name: 'prod' }] }),
      /several users/,
    ],
    ['an empty file', '', /no context/],
    ['no credential', withUser({}), /no credential/],
    ['a password', withUser({ username: 'admin', password: token }), /username and password/],
    ['as', yaml({ user: { as: 'root' } }), /impersonation \("as"\)/],
    ['as-groups', yaml({ user: { 'as-groups': ['a'] } }), /impersonation \("as-groups"\)/],
    ['a token of two lines', withUser({ token: `${token}\nx: y` }), /one line/],
    ['a token that is a list', withUser({ token: [token] }), /"token" must be text/],
    ['http', withCluster({ server: 'http://a:8080' }), /Use https:\/\/a:8080$/],
    ['no scheme', withCluster({ server: 'a:6443' }), /no scheme. Use https:\/\/a:6443$/],
    ['a URL password', withCluster({ server: `https://u:${token}@a` }), /Use https:\/\/a$/],
    ['one with a slash', withCluster({ server: `http://u:1/${token}@a` }), /not a URL/],
    ['a query', withCluster({ server: `https://a?t=${token}` }), /Use https:\/\/a$/],
    ['no server', withCluster({ server: null }), /server is missing/],
    ['an ftp proxy', withCluster({ 'proxy-url': `ftp://u:${token}@a` }), /http, https or socks5/],
    ['a URL as server name', withCluster({ 'tls-server-name': 'https://a' }), /host name/],
    ['insecure', withCluster({ 'insecure-skip-tls-verify': true }), /Supply the CA/],
    [
      'a CA that is a key',
      withCluster({ 'certificate-authority-data': base64(ca.key) }),
      /not base64 of PEM/,
    ],
    ['plain PEM', withCluster({ 'certificate-authority-data': ca.cert }), /Encode it in base64/],
    ['a lone certificate', withUser({ ...pair(client), 'client-key-data': null }), /has no key/],
    ['the wrong key', withUser(pair({ ...client, key: expired.key })), /does not match/],
    ['a key of another kind', withUser(pair({ ...client, key: rsaClient.key })), /does not match/],
    ['an encrypted key', withUser(pair({ ...client, key: encrypted })), /encrypted/],
    ['an expired certificate', withUser(pair(expired)), /expired on 2020-02-03T04:05:06/],
    ['broken YAML', `a: b\nusers:\n  token: ${token}: x\n`, /not YAML: see line 3/],
    ['an unknown alias', `token: *${token}`, /not YAML/],
    ['base64', base64(yaml()).replace(/.{76}/g, '$&\n'), /whole kubeconfig is base64/],
    ['a path', '~/.kube/config', /contents, not its path/],
    ['a mapping for a list', yaml({ users: { token } }), /"users" is not a list/],
    [
      'an alias bomb',
      `a: &a0 [x]\n${levels((i, a) => `k${i}: &a${i} [${a}, ${a}]`)}`,
      /alias bomb/,
    ],
    [
      'a merge bomb',
      `a: &a0 {x: y}\n${levels((i, a) => `k${i}: &a${i} {<<: [${a}, ${a}]}`)}`,
      /alias bomb/,
    ],
    ['an alias cycle', 'a: &a {<<: *a}', /alias bomb/],
    ['many aliases', `a: &a x\nb: [${'*a,'.repeat(20_000)}]`, /too many YAML aliases/],
    ['many keys', 'k: v\n'.repeat(200_000), /more than 65536 YAML tokens/],
    ['many bad escapes', `a: "${'\\q'.repeat(400_000)}"`, /more than 65536 YAML tokens/],
    ['collections as keys', '? ? [a]', /non string key/],
    ['deep flow nesting', '['.repeat(500_000), /nested more than 64 deep/],
    ['deep block nesting', '- '.repeat(500_000), /nested more than 64 deep/],
    ['over 1 MiB', `${yaml()}#${'x'.repeat(2 ** 20)}`, /size limit of 1 MiB/],
  ])('%s', (_, text, message) => {
    expect(() => read(text)).toThrow(KubeconfigRefused);
    expect(() => read(text)).toThrow(message);
    expect(() => read(text)).not.toThrow(/planted|PRIVATE KEY/);
  });
});
