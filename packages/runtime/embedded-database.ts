import { PGlite } from '@electric-sql/pglite';
import type { Logger } from './logger.ts';

/** The exit status by which PGlite's PostgreSQL returns from an ordinary SQL error. */
const SQL_ERROR_STATUS = 100;

function isCrash(error: unknown): boolean {
  const { name, status } = Object(error) as { name?: string; status?: number };
  return name === 'RuntimeError' || (name === 'ExitStatus' && status !== SQL_ERROR_STATUS);
}

/**
 * Opens PGlite so that a crash of its PostgreSQL ends the process. PostgreSQL crashes on purpose
 * when it cannot write its log, and recovers from that log at the next start.
 */
export async function openPglite(folder: string, log: Logger): Promise<PGlite> {
  let fatalMessage: string | undefined;
  function exit(error: unknown): never {
    log.fatal(
      `The embedded database in ${folder} has stopped: ${fatalMessage ?? String(error)}. ` +
        'Check that its disk has room and takes writes, then start Rollcall again.',
    );
    process.exit(1);
  }
  function onStderr(line: string): boolean {
    fatalMessage = /\b(?:PANIC|FATAL): +(.*)/.exec(line)?.[1] ?? fatalMessage;
    return false;
  }
  const pglite = await PGlite.create(folder, { onStderr }).catch(exit);

  // PGlite catches whatever this throws and calls it again, without ever yielding the thread.
  const step = pglite.Module._PostgresMainLoopOnce;
  pglite.Module._PostgresMainLoopOnce = () => {
    try {
      step();
    } catch (error) {
      if (isCrash(error)) exit(error);
      throw error;
    }
  };
  return pglite;
}
