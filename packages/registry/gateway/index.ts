export { discover } from './discover.ts';
export { fleetKubeconfig, listWithinReach } from './kubeconfig.ts';
export { NamespaceLister } from './namespaces.ts';
export { AccessRecorder } from './record-access.ts';
export { checkRequest, NO_IMPERSONATION } from './rules.ts';
export { type Asker, narrowReview } from './self-review.ts';
export { servingCertificate } from './serving-certificate.ts';
