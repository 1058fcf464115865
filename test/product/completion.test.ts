import { expect, test } from 'vitest';
import { enrol } from '../support/fleet.ts';
import { succeed } from '../support/processes.ts';
import { builtCommand, cleanEnv, startRollcall } from '../support/rollcall.ts';

test('bash completes commands, options, their values and the names of clusters', async () => {
  const rollcall = await startRollcall();
  await enrol(rollcall, 'prod-eu');
  const script = `
    rollcall() { "$NODE" "$MAIN" "$@"; }
    eval "$(rollcall completion bash)"
    tab() { COMP_WORDS=(rollcall "$@") COMP_CWORD=$#; _rollcall; echo "\${COMPREPLY[@]}"; }
    tab c; tab cluster list --sel; tab token create ci --role ''; tab cluster get p`;
  const [NODE, MAIN] = builtCommand;
  const env = cleanEnv({ NODE, MAIN, ROLLCALL_URL: rollcall.url, ROLLCALL_TOKEN: rollcall.token });
  expect(await succeed('bash', ['-c', script], { env })).toBe(
    'cluster check credential completion\n--selector\nviewer editor admin\nprod-eu\n',
  );
});
