import type { IncomingHttpHeaders } from 'node:http';

/** Where agents connect, below Rollcall's URL. */
export const AGENT_PATH = '/agent';

/** What an agent says of itself when it connects. */
export interface AgentHello {
  version: string;
  /**
   * The UID of kube-system, or null if the agent may not read it. Undefined while its API server
   * gives no answer. Such an agent passes on health checks only, and connects again once it knows.
   */
  identity: string | null | undefined;
}

const VERSION = 'rollcall-agent-version';
const IDENTITY = 'rollcall-identity';
const FORBIDDEN = '?';

export const isIdentity = (text: string): boolean => /^[\w.:-]{1,253}$/.test(text);

export const helloHeaders = ({ version, identity }: AgentHello): Record<string, string> => ({
  [VERSION]: version,
  ...(identity !== undefined && { [IDENTITY]: identity ?? FORBIDDEN }),
});

/** Undefined if the headers are malformed. */
export function parseHello(headers: IncomingHttpHeaders): AgentHello | undefined {
  const version = String(headers[VERSION] ?? '');
  const identity = headers[IDENTITY]?.toString();
  if (!/^[\w.+-]{1,64}$/.test(version)) return undefined;
  if (identity === FORBIDDEN) return { version, identity: null };
  return identity === undefined || isIdentity(identity) ? { version, identity } : undefined;
}
