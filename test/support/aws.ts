import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { defer, temporaryFolder } from './cleanup.ts';
import { simulate } from './fleet.ts';

export const ROLE = 'arn:aws:iam::111122223333:role/reader';

/** A made-up AWS identity, with every call sent to one loopback server and no other source of keys. */
export const awsIdentity = (endpoint: string) => ({
  AWS_ACCESS_KEY_ID: 'AKIDEXAMPLE',
  AWS_SECRET_ACCESS_KEY: 'made/up+key',
  AWS_SESSION_TOKEN: undefined,
  AWS_PROFILE: undefined,
  AWS_CONFIG_FILE: '/dev/null',
  AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ENDPOINT_URL: endpoint,
});

/** The settings of a server whose default org has the provider `aws`, and may assume ROLE. */
export async function awsSettings(
  endpoint = 'http://127.0.0.1:1',
  servers = ['https://127.0.0.1:*'],
) {
  const file = join(await temporaryFolder('aws'), 'providers.json');
  const provider = { name: 'aws', orgs: ['default'], servers, aws: { roleArns: [ROLE] } };
  await writeFile(file, JSON.stringify({ providers: [provider] }));
  return { ...awsIdentity(endpoint), ROLLCALL_PROVIDER_FILE: file };
}

export const urlInToken = (token: string) =>
  new URL(Buffer.from(token.replace('k8s-aws-v1.', ''), 'base64url').toString());

/** A simulated cluster that accepts any EKS token. `signers` gets the key and region of each. */
export async function simulateEks() {
  const cluster = await simulate();
  const signers = new Set();
  cluster.setFault(({ headers }) => {
    const [token] = headers.authorization?.match(/k8s-aws-v1\..*/) ?? [];
    if (!token) return false;
    const [key, , region] = urlInToken(token).searchParams.get('X-Amz-Credential').split('/');
    signers.add(`${key} ${region}`);
    cluster.setToken(token);
    return false;
  });
  return Object.assign(cluster, { signers });
}

const ASSUMED = `<AssumeRoleResponse><AssumeRoleResult><Credentials>
  <AccessKeyId>ASSUMED</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>
  <SessionToken>session</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
  </Credentials></AssumeRoleResult></AssumeRoleResponse>`;

/** Stands in for STS and EKS, with two names to a page. `fault` may give a request's status. */
export async function startEks() {
  const server = createServer((request, response) => {
    if (request.method === 'POST') return response.end(ASSUMED);
    const [, region] = request.headers.authorization.match(/\/([\w-]+)\/eks\//);
    const { pathname, searchParams } = new URL(request.url, eks.url);
    const [start, name] = [Number(searchParams.get('nextToken')), pathname.split('/')[2]];
    const status = eks.fault({ region, start, name }) ?? 200;
    const listed = eks.regions[region] ?? {};
    const names = Object.keys(listed);
    const nextToken = start + 2 < names.length ? String(start + 2) : undefined;
    const type = status === 429 ? 'TooManyRequestsException' : 'AccessDeniedException';
    if (status !== 200) return response.writeHead(status, { 'x-amzn-errortype': type }).end('{}');
    response.end(
      JSON.stringify(
        name ? { cluster: listed[name] } : { clusters: names.slice(start, start + 2), nextToken },
      ),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  defer(() => (server.closeAllConnections(), server.close()));
  const eks = {
    url: `http://127.0.0.1:${server.address().port}`,
    regions: {},
    fault: () => undefined,
    async add(region, name, fields = {}) {
      const cluster = await simulateEks();
      const route = { endpoint: cluster.server, certificateAuthority: { data: cluster.caData } };
      (eks.regions[region] ??= {})[name] = { name, status: 'ACTIVE', ...route, ...fields };
      return cluster;
    },
  };
  return eks;
}
