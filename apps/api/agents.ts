import type { IncomingMessage } from 'node:http';
import { Counter, Gauge } from 'prom-client';
import { RollcallError } from '#contract';
import type { Registry } from '#registry';
import { AgentAdmission, authenticateAgent, HOP_PATH, HopServer } from '#registry/agents';
import type { Metrics } from '#runtime';
import { acceptWebSocket, AGENT_PATH, offersProtocol, parseHello, PROTOCOL } from '#tunnel';
import { responseTo } from './upgrades.ts';
import { sendProblem, toProblem } from './problems.ts';
import { limitPerSecond, rateLimited } from './rate-limit.ts';
import { bearerToken } from './read-request.ts';

const HANDSHAKES_PER_SECOND = 10;

/** For a request to the agents' path that has lost its upgrade on the way. */
export const upgradeMissing = (): RollcallError =>
  new RollcallError(
    'invalid_request',
    'This request is no WebSocket handshake. Have each proxy before Rollcall pass on the headers Upgrade and Connection.',
  );

function exposeTunnels({ agents }: Registry, metrics: Metrics): void {
  new Gauge({
    name: 'rollcall_agent_tunnels',
    help: 'Agents that are connected to this replica.',
    registers: [metrics],
    collect() {
      this.set(agents.held.tunnels.length);
    },
  });
  new Gauge({
    name: 'rollcall_agent_streams',
    help: 'Connections that are open through those agents.',
    registers: [metrics],
    collect() {
      this.set(agents.held.tunnels.reduce((sum, { streamCount }) => sum + streamCount, 0));
    },
  });
}

/** Takes the upgrades of agents, and of the other processes that reach agents through this one. */
export function createAgentEndpoint(
  registry: Registry,
  metrics: Metrics,
  stopping: AbortSignal,
): (request: IncomingMessage, head: Buffer) => void {
  const { db, settings, log, agents } = registry;
  const admission = new AgentAdmission(registry);
  const hops = new HopServer(registry, agents.held);
  const authenticate = rateLimited((token) => authenticateAgent(db, token), settings.rateLimit);
  const countHandshake = limitPerSecond(
    HANDSHAKES_PER_SECOND,
    `The agents of one cluster may connect ${HANDSHAKES_PER_SECOND} times a second. Run fewer.`,
  );
  const refusals = new Counter({
    name: 'rollcall_agent_refusals_total',
    help: "Handshakes of agents that were refused, by the error's code.",
    labelNames: ['code'],
    registers: [metrics],
  });
  exposeTunnels(registry, metrics);
  stopping.addEventListener('abort', () => hops.stop());

  async function takeAgent(request: IncomingMessage): Promise<void> {
    const caller = await authenticate(bearerToken(request), request.socket.remoteAddress ?? '');
    await countHandshake(caller.uid);
    const hello = parseHello(request.headers);
    if (!hello || !offersProtocol(request)) {
      throw new RollcallError(
        'invalid_request',
        `This Rollcall speaks ${PROTOCOL}, and the agent does not. Upgrade Rollcall, or run an agent of its version.`,
      );
    }
    await admission.admit(caller, hello);
    await agents.held.add(caller, hello, () => acceptWebSocket(request));
  }

  async function take(request: IncomingMessage): Promise<void> {
    stopping.throwIfAborted();
    if (request.url === AGENT_PATH) return takeAgent(request);
    if (await hops.accept(request)) return;
    throw new RollcallError(
      'not_found',
      'This is another replica. ROLLCALL_PEER_URL must lead to one replica, not to a balancer.',
    );
  }

  return (request, head) => {
    request.socket.on('error', ignore).unshift(head);
    take(request).catch((error: unknown) => {
      const problem = toProblem(error, log);
      if (!request.url?.startsWith(HOP_PATH)) refusals.inc({ code: problem.code });
      sendProblem(responseTo(request, Buffer.alloc(0)), problem);
    });
  };
}

function ignore(): void {}
