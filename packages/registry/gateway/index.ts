export { discover } from './discover.ts';
export {
  type Impersonation,
  impersonationHeaders,
  impersonationOf,
  stillHolds,
} from './impersonation.ts';
export { fleetKubeconfig, listUsable } from './kubeconfig.ts';
export { NamespaceLister } from './namespaces.ts';
export { AccessRecorder } from './record-access.ts';
export { checkRequest, NO_IMPERSONATION, rightsOpening } from './rules.ts';
export { narrowReview, type ReviewContext } from './self-review.ts';
export { servingCertificate } from './serving-certificate.ts';
