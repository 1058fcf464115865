import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { temporaryFolder } from './cleanup.ts';

const PLUGIN = `
  const fs = require('fs');
  const token = fs.readFileSync(process.env.FOLDER + '/token', 'utf8');
  const run = { args: process.argv.slice(2), env: process.env };
  fs.appendFileSync(process.env.FOLDER + '/runs', JSON.stringify(run) + '\\n');
  if (token === 'fail') { console.error('secret-in-stderr'); process.exit(3); }
  if (token === 'flood') process.stdout.write('x'.repeat(2 ** 20));
  if (token === 'hang') setInterval(() => {}, 1000);
  else console.log(JSON.stringify({ apiVersion: 'client.authentication.k8s.io/v1', status: { token } }));
`;

/** A provider file whose plugin, `cloud`, prints what `give` last set: a token, fail, flood or hang. */
export async function createProvider(fields = {}) {
  const folder = await temporaryFolder('provider');
  const [file, plugin, token, runs] = ['providers.json', 'plugin.cjs', 'token', 'runs'].map(
    (name) => join(folder, name),
  );
  const execConfig = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: process.execPath,
    args: [plugin],
    env: [{ name: 'FOLDER', value: folder }],
    provideClusterInfo: true,
  };
  const provider = {
    name: 'cloud',
    orgs: ['default'],
    servers: ['https://127.0.0.1:*'],
    execConfig,
    ...fields,
  };
  await writeFile(file, JSON.stringify({ providers: [provider] }));
  await writeFile(plugin, PLUGIN);
  await writeFile(runs, '');
  return {
    env: { ROLLCALL_PROVIDER_FILE: file },
    give: (text: string) => writeFile(token, text),
    runs: async () =>
      (await readFile(runs, 'utf8'))
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
  };
}
