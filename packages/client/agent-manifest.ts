import type { AgentManifest } from '#contract';

/**
 * A manifest with the Secret that holds the agent's token, ready for `kubectl apply`.
 * @example
 * const { agentToken } = await client.call('createAgentToken', { name });
 * const yaml = withAgentSecret(await client.call('getAgentManifest', { name, query }), agentToken);
 */
export function withAgentSecret({ manifest, secret }: AgentManifest, token: string): string {
  return `${manifest}---
apiVersion: v1
kind: Secret
metadata:
  name: ${JSON.stringify(secret.name)}
  namespace: ${JSON.stringify(secret.namespace)}
stringData:
  token: ${JSON.stringify(token)}
`;
}

/** Why no pod can reach Rollcall at this address, if that is plain to see. */
export function agentUrlProblem(url: string): string | undefined {
  const { protocol, hostname } = new URL(url);
  if (/^(localhost|127\.[\d.]+|\[::1\])$/.test(hostname))
    return `The agent is to dial ${url}, which in a pod is the pod itself.`;
  return protocol === 'https:' ? undefined : `The agent will refuse ${url}, which is not https.`;
}
