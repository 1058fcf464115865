import { expect, test } from 'vitest';
import { nameFromContext, recogniseProvider } from './cluster-name.ts';

test.each([
  ['kind-dev', 'kind-dev'],
  ['arn:aws:eks:eu-west-1:111122223333:cluster/Prod_EU', 'prod-eu'],
  ['gke_shop-123_europe-west1-b_checkout', 'checkout'],
  ['kubernetes-admin@edge.local', 'edge-local'],
  ['ci@batch.us-east-1.eksctl.io', 'batch'],
  ['default/api-shop-example-com:6443/kube:admin', 'api-shop-example-com'],
  ['Zürich (new)', 'zurich-new'],
  [`${'a'.repeat(62)}-b`, 'a'.repeat(62)],
  ['本番', undefined],
])('the context %s names its cluster %s', (context, name) => {
  expect(nameFromContext(context)).toBe(name);
});

test.each([
  [{ context: 'arn:aws:eks:eu-west-1:111122223333:cluster/prod' }, 'eks'],
  [{ context: 'prod', server: 'https://AB12.gr7.eu-west-1.eks.amazonaws.com' }, 'eks'],
  [{ context: 'gke_shop_europe-west1_checkout' }, 'gke'],
  [{ context: 'prod', command: '/opt/bin/gke-gcloud-auth-plugin' }, 'gke'],
  [{ server: 'https://shop-dns-1.hcp.westeurope.azmk8s.io:443' }, 'aks'],
  [{ context: 'default/api-shop-example-com:6443/kube:admin' }, 'openshift'],
  [{ context: 'kind-dev' }, 'kind'],
  [{ context: 'mankind-dev', server: 'https://azmk8s.io.example.com' }, undefined],
  [{ server: 'not a URL' }, undefined],
])('%j is run by %s', (signs, provider) => {
  expect(recogniseProvider(signs)).toBe(provider);
});
