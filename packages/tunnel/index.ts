export type { WebSocket } from 'ws';
export {
  AGENT_PATH,
  type AgentHello,
  helloHeaders,
  isIdentity,
  parseHello,
} from './agent-hello.ts';
export { splice } from './splice.ts';
export { StreamReset, Tunnel } from './tunnel.ts';
export type { TunnelStream } from './tunnel-stream.ts';
export {
  acceptWebSocket,
  offersProtocol,
  PROTOCOL,
  requestWebSocket,
  UpgradeRefused,
} from './web-socket.ts';
