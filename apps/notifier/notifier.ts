import { Counter, Gauge } from 'prom-client';
import type { Registry } from '#registry';
import * as alerts from '#registry/alerts';
import { OrgWorker, type Tables } from '#registry/store';
import { JobQueue, type Metrics, repeat, type Role, type Runtime } from '#runtime';

/** With the queue away, and no event to wake it, the notifier still looks this often. */
const FALLBACK_MS = 5000;
/** Wakes are rounded up to this, so that many that are close make one job. */
const WAKE_STEP_MS = 100;
const AFTER_ATTEMPT_MS = 5;

function exposeBacklog(registry: Registry, metrics: Metrics): void {
  const gauges = [
    ['pending', 'rollcall_delivery_backlog', 'Deliveries that wait, in all orgs.'],
    [
      'oldestSeconds',
      'rollcall_delivery_oldest_seconds',
      'The age of the oldest delivery that waits.',
    ],
    ['failing', 'rollcall_subscriptions_failing', 'Subscriptions whose last attempts all failed.'],
  ] as const;
  for (const [figure, name, help] of gauges) {
    new Gauge({
      name,
      help: `${help} NaN while the database is away.`,
      registers: [metrics],
      async collect() {
        this.set(
          await alerts.deliveryBacklog(registry).then(
            (backlog) => backlog[figure],
            () => NaN,
          ),
        );
      },
    });
  }
}

/** Follows the logs into deliveries, and sends them. The database holds all of it; jobs only wake. */
export async function startNotifier(runtime: Runtime<Tables>, registry: Registry): Promise<Role> {
  const { log, clock, metrics, settings } = runtime;
  const queue = new JobQueue<object>('notifier', await runtime.queueBackend(), log);
  const httpSender = new alerts.HttpSender(settings);
  const inFlight = new Set<Promise<void>>();
  const attempts = new Counter({
    name: 'rollcall_delivery_attempts_total',
    help: 'Attempts to deliver, by kind of receiver and outcome.',
    labelNames: ['kind', 'outcome'],
    registers: [metrics],
  });
  exposeBacklog(registry, metrics);

  function track(kind: string, attempt: Promise<boolean>): void {
    const tracked = attempt
      .then((delivered) => attempts.inc({ kind, outcome: delivered ? 'delivered' : 'failed' }))
      .catch((err: unknown) => runtime.reportError('record a delivery', err))
      .finally(() => {
        inFlight.delete(tracked);
        sender.hurry(AFTER_ATTEMPT_MS);
      });
    inFlight.add(tracked);
  }

  let lastWake = 0;
  function wakeAt(due: Date): void {
    const time = Math.ceil(due.getTime() / WAKE_STEP_MS) * WAKE_STEP_MS;
    if (time === lastWake) return;
    lastWake = time;
    queue
      .add(`at-${time}`, {}, Math.max(0, time - clock.now()))
      .catch((err: unknown) => runtime.reportError('queue a wake', err));
  }

  const orgSender = new OrgWorker(registry, 'send deliveries', async (org) => {
    for (const recipient of await alerts.dueRecipients(registry, org)) {
      const started = await alerts.startDeliveries(registry, httpSender, recipient);
      for (const attempt of started) track(recipient.subscription.kind, attempt);
    }
  });
  const sender = repeat('send deliveries', FALLBACK_MS, log, async () => {
    const now = new Date(clock.now());
    for (const org of await alerts.orgsToSendFor(registry, now)) orgSender.wake(org);
    const due = await alerts.nextDue(registry, now);
    if (due) wakeAt(due);
  });

  // Each org gets one page a run, so a long log holds up no other.
  const orgFollower = new OrgWorker(registry, 'follow logs', async (org) => {
    await alerts.followLog(registry, org);
    follower.hurry();
    sender.hurry();
  });
  const follower = repeat('follow logs', FALLBACK_MS, log, async () => {
    for (const org of await alerts.orgsToFollow(registry)) orgFollower.wake(org);
    if ((await alerts.enqueueRefreshes(registry)) > 0) sender.hurry();
  });

  const pruner = repeat(
    'prune deliveries',
    Math.min(60_000, settings.deliveryRetention / 2),
    log,
    async () => {
      await alerts.pruneDeliveries(registry);
      await alerts.pruneFormerReceivers(registry);
    },
  );
  registry.tail.onMove(() => follower.hurry());
  queue.work(() => {
    lastWake = 0;
    follower.hurry();
    sender.hurry();
  });

  return {
    queues: [queue],
    async stop() {
      const tasks = [follower, orgFollower, sender, orgSender, pruner];
      await Promise.all(tasks.map((task) => task.stop()));
      await Promise.all(inFlight);
    },
  };
}
