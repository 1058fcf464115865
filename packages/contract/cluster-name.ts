/** Context names that tools generate, with the part of each that names the cluster. */
const generatedNames = [
  /^arn:[^:]+:eks:.*:cluster\/(.+)$/, // EKS
  /^gke_[^_]+_[^_]+_(.+)$/, // GKE
  /^[^/]+\/([^/]+?)(?::\d+)?\/[^/]+$/, // OpenShift: project/server:port/user
  /@([^@]+?)(?:\.[^.]+\.eksctl\.io)?$/, // kubeadm and eksctl: user@cluster
];

/** The DNS label nearest to some text, if that has any Latin letter or digit. */
export function toDnsLabel(text: string): string | undefined {
  const words = text
    .normalize('NFKD')
    .replace(/\p{Mark}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g);
  return words?.join('-').slice(0, 63).replace(/-$/, '');
}

/** A DNS label for the cluster of a context, if its name has any Latin letter or digit. */
export const nameFromContext = (context: string): string | undefined =>
  toDnsLabel(generatedNames.map((pattern) => pattern.exec(context)?.[1]).find(Boolean) ?? context);

/** What gives each provider away: its hosts, its tools' context names, or its exec plugin. */
const providerSigns: Record<string, { host?: RegExp; context?: RegExp; command?: RegExp }> = {
  eks: {
    host: /\.eks\.amazonaws\.com(\.cn)?$/,
    context: /^arn:[^:]+:eks:|\.eksctl\.io$/,
  },
  gke: { host: /\.gke\.goog$/, context: /^gke_/, command: /gke-gcloud-auth-plugin(\.exe)?$/ },
  aks: { host: /\.azmk8s\.io$/ },
  doks: { host: /\.k8s\.ondigitalocean\.com$/ },
  lke: { host: /\.linodelke\.net$/ },
  openshift: { context: /^[^/]+\/[^/]+:\d+\/[^/]+$/ },
  kind: { context: /^kind-/ },
  k3d: { context: /^k3d-/ },
  minikube: { context: /^minikube$/ },
  'docker-desktop': { context: /^docker-desktop$/ },
};

/** Who runs a cluster, such as `eks`, if its server, its context or its exec plugin shows that. */
export function recogniseProvider(signs: {
  server?: string;
  context?: string;
  command?: string;
}): string | undefined {
  const { server = '', context = '', command = '' } = signs;
  const host = URL.canParse(server) ? new URL(server).hostname : '';
  return Object.entries(providerSigns).find(
    ([, sign]) =>
      sign.host?.test(host) || sign.context?.test(context) || sign.command?.test(command),
  )?.[0];
}
