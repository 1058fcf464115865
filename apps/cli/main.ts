#!/usr/bin/env node
import { createProgram } from './program.ts';
import { addServerCommands } from './server/index.ts';
import { ignoreClosedOutput, printError } from './terminal/print.ts';

ignoreClosedOutput();
const program = createProgram();
addServerCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  printError(error);
  process.exitCode = 1;
}
