/** Context names that tools generate, with the part of each that names the cluster. */
const generatedNames = [
  /^arn:[^:]+:eks:.*:cluster\/(.+)$/, // EKS
  /^gke_[^_]+_[^_]+_(.+)$/, // GKE
  /^[^/]+\/([^/]+?)(?::\d+)?\/[^/]+$/, // OpenShift: project/server:port/user
  /@([^@]+?)(?:\.[^.]+\.eksctl\.io)?$/, // kubeadm and eksctl: user@cluster
];

/** A DNS label for the cluster of a context, if its name has any Latin letter or digit. */
export function nameFromContext(context: string): string | undefined {
  const part = generatedNames.map((pattern) => pattern.exec(context)?.[1]).find(Boolean) ?? context;
  const words = part
    .normalize('NFKD')
    .replace(/\p{Mark}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join('-').slice(0, 63).replace(/-$/, '');
}
