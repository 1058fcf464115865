export { discover } from './discover.ts';
export { fleetKubeconfig, listWithinReach } from './kubeconfig.ts';
export { NamespaceLister } from './namespaces.ts';
export { AccessRecorder } from './record-access.ts';
export { checkRequest, NO_IMPERSONATION } from './rules.ts';
export { narrowReview, type ReviewContext } from './self-review.ts';
export { servingCertificate } from './serving-certificate.ts';
