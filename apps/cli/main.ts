#!/usr/bin/env node
import { printCredential, savedCredential } from './login/credential.ts';

// kubectl runs `rollcall credential URL` before every call. While the token is fresh, that is
// answered here, because loading the rest of the program takes several times as long.
const [command, url, ...rest] = process.argv.slice(2);
const saved = command === 'credential' && rest.length === 0 ? savedCredential(url) : undefined;
if (saved) printCredential(saved);
else await import('./run.ts');
