import { expect, test } from 'vitest';
import { clusterProfiles } from './cluster-profile.ts';

const provider = (name, policy = 'Ignore') => ({
  name,
  execConfig: { provideClusterInfo: policy !== 'Ignore' },
  profileSourcedCLIArgsPolicy: policy,
  profileSourcedEnvVarsPolicy: policy,
});
const extensions = [
  { name: 'client.authentication.k8s.io/exec', extension: { region: 'eu' } },
  { name: 'clusterprofiles.multicluster.x-k8s.io/exec/additional-args', extension: ['--fast'] },
  { name: 'clusterprofiles.multicluster.x-k8s.io/exec/additional-envs', extension: { A: 'b' } },
];
const offer = (name, server) => ({ name, cluster: { server, extensions } });
const status = {
  credentialProviders: [offer('old', 'https://old'), offer('both', 'https://deprecated')],
  accessProviders: [offer('both', 'https://current')],
};
const chosen = (...providers) =>
  clusterProfiles({ source: {}, providers })
    .entriesOf([[{ metadata: { name: 'a' }, status }]])[0]
    .read().credentialProvider;

test("the first provider in the operator's order is used, and accessProviders wins over its twin", () => {
  expect(chosen(provider('absent'), provider('old'), provider('both')).server).toBe('https://old');
  expect(chosen(provider('both'), provider('old')).server).toBe('https://current');
  expect(() => chosen(provider('absent'))).toThrow(
    "none of this org's credential providers: absent",
  );
});

test("a profile's extensions pass only as the provider's policies allow", () => {
  expect(chosen(provider('both'))).toEqual({ name: 'both', server: 'https://current' });
  expect(chosen(provider('both', 'Append'))).toMatchObject({
    config: { region: 'eu' },
    args: ['--fast'],
    env: { A: 'b' },
  });
});
