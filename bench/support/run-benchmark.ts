import { availableParallelism, cpus, loadavg } from 'node:os';
import { InvalidArgumentError } from 'commander';
import { build } from '../../test/support/build.ts';
import { withCleanup } from '../../test/support/cleanup.ts';

export function positiveInteger(text: string) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a whole number above 0.');
  return Number(text);
}

/** Names the machine, builds Rollcall, and ends whatever `measure` starts. */
export async function runBenchmark(measure: () => Promise<void>) {
  const load = loadavg()[0].toFixed(2);
  console.log(
    `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, load ${load}`,
  );
  await withCleanup(async () => {
    await build();
    await measure();
  });
}
