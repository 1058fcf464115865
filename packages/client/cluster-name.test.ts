import { expect, test } from 'vitest';
import { nameFromContext } from './cluster-name.ts';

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
