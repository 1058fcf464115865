export * from './destination.ts';
export * from './discover.ts';
export * from './kubeconfig.ts';
export * from './namespaces.ts';
export * from './record-access.ts';
export * from './rules.ts';
export * from './self-review.ts';
export * from './serving-certificate.ts';
