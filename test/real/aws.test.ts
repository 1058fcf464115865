import { CreateClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { expect, test, vi } from 'vitest';
import { signEksToken } from '../../packages/kube/aws/eks-token.ts';
import { awsIdentity, awsSettings, ROLE, urlInToken } from '../support/aws.ts';
import { defer } from '../support/cleanup.ts';
import { freePort, startDaemon, succeed } from '../support/processes.ts';
import { findProgram } from '../support/programs.ts';
import { cleanEnv, startRollcall } from '../support/rollcall.ts';

const partsOf = (token) => {
  const { origin, pathname, searchParams } = urlInToken(token);
  return [origin, pathname, [...searchParams].sort()];
};

test.each(['eu-west-1', 'us-gov-west-1', 'cn-north-1'])(
  'a token for %s is the one that aws eks get-token signs with the same key at the same time',
  async (region) => {
    const env = { ...awsIdentity(undefined), AWS_SESSION_TOKEN: 'a/session+token==' };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    defer(vi.unstubAllEnvs);
    const args = ['--region', region, 'eks', 'get-token', '--cluster-name', 'Prod_EU'];
    const { token } = JSON.parse(
      await succeed(findProgram('aws'), args, { env: cleanEnv(env) }),
    ).status;
    const signed = urlInToken(token).searchParams.get('X-Amz-Date');
    const time = new Date(signed.replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));

    const { secret } = await signEksToken({ clusterName: 'Prod_EU', region }, time);
    expect(secret.token).toMatch(/^k8s-aws-v1\.[\w-]+$/);
    expect(partsOf(secret.token)).toEqual(partsOf(token));
  },
);

// moto makes up its clusters' addresses, so this stops at the dry run, which dials none of them.
test("a source lists every page of moto's regions, as a role, and selects by tags", async () => {
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  await startDaemon(findProgram('moto_server'), ['-H', '127.0.0.1', '-p', String(port)], {
    env: cleanEnv({ MOTO_ACCOUNT_ID: ROLE.split(':')[4] }),
    ready: () => fetch(`${endpoint}/moto-api/data.json`),
  });
  const expected = [];
  for (const [region, count] of Object.entries({ 'eu-west-1': 120, 'us-east-1': 3 })) {
    const client = new EKSClient({
      region,
      endpoint,
      credentials: { accessKeyId: 'a', secretAccessKey: 'b' },
    });
    defer(() => client.destroy());
    for (let index = 0; index < count; index += 1) {
      const [name, env] = [`${region}-${index}`, index === 1 ? 'dev' : 'prod'];
      await client.send(
        new CreateClusterCommand({ name, roleArn: ROLE, resourcesVpcConfig: {}, tags: { env } }),
      );
      if (env === 'prod') expected.push(`${region}/${name}`);
    }
  }

  const rollcall = await startRollcall({ roles: 'api', env: await awsSettings(endpoint) });
  const { body } = await rollcall.api('POST', '/v1/sources?dryRun=true', {
    name: 'moto',
    kind: 'EKS',
    provider: 'aws',
    regions: ['eu-west-1', 'us-east-1'],
    roleArn: ROLE,
    labelSelector: 'env=prod',
  });
  expect(body.status).toMatchObject({ state: 'ok' });
  expect(body.plan.map(({ object }) => object).sort()).toEqual(expected.sort());
});
