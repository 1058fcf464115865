import { createJsonLog, logProcessOutput, type Settings } from '#runtime';
import { messageOf } from '#terminal';
import { tellOperator } from './notes.ts';

/** Runs `rollcall serve`. From here on, whatever does not go to a terminal is JSON. */
export async function serveCommand(settings: Settings): Promise<void> {
  logProcessOutput(createJsonLog(settings.logLevel));
  if (!settings.databaseUrl)
    tellOperator('Starting the embedded database. The first start takes some seconds.');
  try {
    // Loaded only now, since a library may warn as it loads.
    await (await import('./serve.ts')).serve(settings);
  } catch (error) {
    tellOperator(messageOf(error), 'fatal');
    process.exit(1);
  }
}
