import { ignoreClosedOutput, printError } from '#terminal';
import { nameFlags } from './name-flags.ts';
import { answerVersionAfterCommands, createProgram } from './program.ts';
import { addServerCommands } from './server/index.ts';

ignoreClosedOutput();
const program = createProgram();
addServerCommands(program);
answerVersionAfterCommands(program);

let running = program;
program.hook('preAction', (_, command) => void (running = command));

try {
  await program.parseAsync();
} catch (error) {
  printError(nameFlags(error, running));
  process.exitCode = 1;
}
