export { AgentAdmission } from './admit.ts';
export { HOP_PATH, HopServer } from './hop.ts';
export { agentManifest } from './manifest.ts';
export { authenticateAgent } from './tokens.ts';
