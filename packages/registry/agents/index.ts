export { AgentAdmission } from './admit.ts';
export { HOP_PATH, HopServer } from './hop.ts';
export { agentManifest } from './manifest.ts';
export { type AgentCaller, authenticateAgent } from './tokens.ts';
