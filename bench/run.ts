import { availableParallelism, cpus, loadavg } from 'node:os';
import { Argument, program } from 'commander';
import { build } from '../test/support/build.ts';
import { withCleanup } from '../test/support/cleanup.ts';
import { type Figure, medianOf } from './support/figures.ts';

const benchmarks = [
  'probe',
  'start',
  'scale',
  'simulation',
  'checks',
  'probers',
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
  .option('--runs <count>', 'how often to run each', Number, 3)
  .parse();

// An exit, unlike a signal, also ends the servers that were started.
process.on('SIGTERM', () => process.exit(1));

const load = loadavg()[0].toFixed(2);
console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, load ${load}\n`,
);
await withCleanup(build);

async function runOnce(name: string) {
  const { measure } = await import(`./${name}.ts`);
  const figures: Figure[] = [];
  await withCleanup(async () => {
    for await (const figure of measure(program.opts())) {
      console.error(`${name}: ${figure.work}: ${figure.measured}`);
      figures.push(figure);
    }
  });
  return figures;
}

console.log('| Benchmark | Work | Median | Spread | Target |\n| --- | --- | --- | --- | --- |');
for (const name of program.args.length > 0 ? program.args : benchmarks) {
  const runs: Figure[][] = [];
  while (runs.length < program.opts().runs) runs.push(await runOnce(name));
  for (const index of runs[0].keys()) {
    const { work, measured, spread, target = '', met } = medianOf(runs.map((run) => run[index]));
    const missed = met === false ? ', **missed**' : '';
    console.log(`| ${name} | ${work} | ${measured} | ${spread} | ${target}${missed} |`);
  }
}
