#!/usr/bin/env node
import { printCredential, savedCredential } from './login/credential.ts';

// Two commands start without the rest of the program. kubectl runs `rollcall credential URL` before
// every call, and loading all takes several times as long. The agent would keep it all in memory.
const [command, first, ...rest] = process.argv.slice(2);
const saved = command === 'credential' && rest.length === 0 ? savedCredential(first) : undefined;
const isAgent = command === 'agent' && (!first || (first === '--kubeconfig' && rest.length === 1));
if (saved) printCredential(saved);
else if (isAgent) await (await import('./agent/run-agent.ts')).runAgent(rest[0]);
else await import('./run.ts');
