import { setMaxListeners } from 'node:events';
import { join } from 'node:path';
import { collectDefaultMetrics, Gauge } from 'prom-client';
import { startBridge } from '#apps/bridge';
import { startNotifier } from '#apps/notifier';
import { startProber } from '#apps/prober';
import { migrations, openRegistry, openVault, type Registry, startHousekeeping } from '#registry';
import { recordMapping } from '#registry/access';
import { ensureSigningKey } from '#registry/audit';
import { requireKeys } from '#registry/secrets';
import type { Tables } from '#registry/store';
import { openRuntime, type Role, type Runtime, type Settings, writePrivateFile } from '#runtime';
import { banner } from './banner.ts';
import { serveCertificate, type ServedCertificate } from './certificate.ts';
import { openPorts } from './listen.ts';
import { tellOperator } from './notes.ts';
import { checkReady } from './readiness.ts';

/** A database or queue that is away must not hold up a stop. Nothing that was acknowledged is lost. */
const STOP_MS = 5000;

function exposeQueues({ metrics }: Runtime<Tables>, roles: Role[]): void {
  new Gauge({
    name: 'rollcall_queue_depth',
    help: 'Jobs that are due and not yet taken. Absent while the queue is away.',
    labelNames: ['queue'],
    registers: [metrics],
    async collect() {
      this.reset();
      const queues = roles.flatMap((role) => role.queues);
      await Promise.allSettled(
        queues.map(async (queue) => this.set({ queue: queue.name }, await queue.depth())),
      );
    },
  });
}

/** Tells a person what to do next with an embedded registry that has begun to serve. */
type Greet = (registry: Registry, url: string, stopping: AbortSignal) => Promise<void> | void;

async function run(
  greet: Greet,
  runtime: Runtime<Tables>,
  roles: Role[],
  stopping: AbortSignal,
): Promise<void> {
  const { settings, metrics, log } = runtime;
  const vault = openVault(runtime);
  await ensureSigningKey(vault);
  await requireKeys(vault);
  collectDefaultMetrics({ register: metrics, eventLoopMonitoringPrecision: 100 });
  // These are gauges with a counter's suffix, which promtool refuses.
  for (const kind of ['handles', 'requests', 'resources']) {
    metrics.removeSingleMetric(`nodejs_active_${kind}_total`);
  }
  exposeQueues(runtime, roles);

  const ports = await openPorts(settings);
  const { url, publicUrl } = ports;
  let held: Registry['agents']['held'] | undefined;
  let certificate: ServedCertificate | undefined;
  try {
    const registry = await openRegistry(runtime, ports);
    if (settings.roles.includes('api')) {
      await recordMapping(registry);
      held = registry.agents.held;
      await held.start(ports.peerUrl);
      registry.tail.onMove(() => held?.reviewSoon());
    }
    certificate = ports.secure && (await serveCertificate(registry, ports.secure));
    ports.answer({
      registry,
      metrics,
      stopping,
      caData: () => certificate?.caData(),
      checkReady: () => checkReady(runtime, roles),
    });

    roles.push(startHousekeeping(runtime, registry));
    if (settings.roles.includes('prober')) roles.push(await startProber(runtime, registry));
    if (settings.roles.includes('notifier')) roles.push(await startNotifier(runtime, registry));
    if (settings.roles.includes('bridge')) roles.push(startBridge(registry));

    if (!settings.databaseUrl) {
      writePrivateFile(join(settings.dataDir, 'url'), url);
      await greet(registry, url, stopping);
    }
    log.info({ url, publicUrl, roles: settings.roles }, 'listening');
    if (!stopping.aborted)
      await new Promise((resolve) => stopping.addEventListener('abort', resolve));
    log.info('stopping');
  } finally {
    // The tunnels close now, or the ports would wait for them. The lease ends with the roles.
    const released = held?.stop().catch(() => undefined);
    roles.push({ queues: [], stop: async () => released });
    await Promise.all([certificate?.stop(), ports.close()]);
  }
}

/** Runs the roles until SIGTERM or SIGINT. */
export async function serve(
  settings: Settings,
  greet: Greet = (registry, url) => tellOperator(banner(settings, registry, url)),
): Promise<void> {
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stop.abort());
  // npm passes SIGTERM to a shell, which may end without passing it on.
  const parent = process.ppid;
  if (process.env.npm_command)
    setInterval(() => process.ppid === parent || stop.abort(), 500).unref();

  const runtime = await openRuntime<Tables>(settings, { migrations, timeouts: true });
  const roles: Role[] = [];
  try {
    await run(greet, runtime, roles, stop.signal);
  } finally {
    await Promise.allSettled(roles.map(async (role) => role.drain?.()));
    const closed = Promise.allSettled([
      ...roles.map((role) => role.stop()),
      ...roles.flatMap((role) => role.queues).map((queue) => queue.close()),
    ]).then(() => runtime.close());
    await Promise.race([closed, new Promise((resolve) => setTimeout(resolve, STOP_MS).unref())]);
    // Handles that a library still holds must not keep the process.
    setTimeout(() => process.exit(), 100).unref();
  }
}
