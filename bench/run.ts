import { availableParallelism, cpus, loadavg } from 'node:os';
import { Argument, program } from 'commander';
import { build } from '../test/support/build.ts';
import { withCleanup } from '../test/support/cleanup.ts';
import type { Figure } from './support/figures.ts';

const benchmarks = [
  'probe',
  'scale',
  'checks',
  'partitions',
  'path',
  'alerts',
  'api',
  'watches',
  'audit',
  'gateway',
  'people',
  'agents',
  'tunnel',
  'sync',
  'discovery',
  'search',
  'report',
  'console',
];

program
  .name('npm run bench --')
  .addArgument(new Argument('[names...]', 'all by default').choices(benchmarks))
  .option('--short', 'shorter runs, for tuning; their figures are not the documented ones')
  .parse();

// An exit, unlike a signal, also ends the servers that were started.
process.on('SIGTERM', () => process.exit(1));

const load = loadavg()[0].toFixed(2);
console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, load ${load}\n`,
);
await withCleanup(build);

console.log('| Benchmark | Work | Measured | Target |\n| --- | --- | --- | --- |');
for (const name of program.args.length > 0 ? program.args : benchmarks) {
  const { measure } = await import(`./${name}.ts`);
  await withCleanup(async () => {
    const figures: AsyncIterable<Figure> = measure(program.opts());
    for await (const { work, measured, target = '', met } of figures) {
      console.log(
        `| ${name} | ${work} | ${measured} | ${target}${met === false ? ', **missed**' : ''} |`,
      );
    }
  });
}
