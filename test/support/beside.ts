import { migrations, openRegistry } from '#registry';
import { openRuntime, readSettings } from '#runtime';
import { defer } from './cleanup.ts';
import type { Env } from './rollcall.ts';

/** The registry of a server on PostgreSQL, opened in this process. */
export async function openBeside({ env }: { env: Env }) {
  const settings = readSettings({ logLevel: 'error' }, env);
  const runtime = await openRuntime(settings, { migrations, timeouts: false });
  defer(() => runtime.close());
  return openRegistry(runtime);
}
