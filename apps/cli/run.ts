import { ignoreClosedOutput, printError } from '#terminal';
import { answerVersionAfterCommands, createProgram } from './program.ts';
import { addServerCommands } from './server/index.ts';

ignoreClosedOutput();
const program = createProgram();
addServerCommands(program);
answerVersionAfterCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  printError(error);
  process.exitCode = 1;
}
