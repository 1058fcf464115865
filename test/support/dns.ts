import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { temporaryFolder } from './cleanup.ts';

const resolver = new URL('dns-resolver.js', import.meta.url);

/** In a Node process that is started with `env`, every name under `.test` is 127.0.0.1. */
export async function startDns() {
  const file = join(await temporaryFolder('dns'), 'state');
  async function set(state: string) {
    await writeFile(`${file}.new`, state);
    await rename(`${file}.new`, file);
  }
  await set('up');
  return {
    env: { NODE_OPTIONS: `--import=${resolver}`, TEST_DNS_STATE_FILE: file },
    /** Lookups fail with EAI_AGAIN: at once, or after 10 s as when no name server answers. */
    away: (how: 'failing' | 'silent' = 'failing') => set(how),
    /** Names that match lead to 127.0.0.2, as over a bad route. */
    astray: (names = /./) => set(`astray ${names.source}`),
    back: () => set('up'),
  };
}
