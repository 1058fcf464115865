import type { Check } from './check.ts';
import { nodesReady } from './nodes-ready.ts';

export const checks: Check[] = [nodesReady];
