// Ways to ask the running system, and to record its answers for the checker.
import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until a condition holds or the time is up, and says whether it held. */
export async function patiently(condition: () => unknown, ms = 60_000) {
  const holds = async () => condition();
  for (const end = Date.now() + ms; Date.now() < end; await sleep(300))
    if (await holds().catch(() => false)) return true;
  return false;
}

/** Records the answer to a request beside the one that is promised. */
export async function ask({ history }, what: string, wanted: number, withinMs: number, request) {
  const started = Date.now();
  const { status = 0 } = await request().catch(() => ({}));
  history.answers.push({ what, status, ms: Date.now() - started, wanted, withinMs });
}

/** Waits for a state that is promised, and records whether it came in time. */
export async function promised({ history }, what: string, withinMs: number, condition) {
  history.waits.push({ what, withinMs, met: await patiently(condition, withinMs) });
}

export const inEveryOrg = async ({ orgs }, condition) =>
  (await Promise.all(orgs.map(condition))).every(Boolean);

/** The Ready conditions of an org's clusters that are never down. */
export async function readinessOf({ apis: [{ api }], healthy }) {
  const { clusters } = (await api('GET', '/v1/clusters')).body;
  return healthy.map((name) =>
    clusters
      .find((cluster) => cluster.name === name)
      .conditions.find(({ type }) => type === 'Ready'),
  );
}

export const noneIsTrue = (system) =>
  inEveryOrg(system, async (org) =>
    (await readinessOf(org)).every(({ status }) => status !== 'True'),
  );

/** Whether the last alert that an org's webhook took for this condition and cluster, or location, is a trigger. */
export const fires = ({ hook }, condition: string, subject?: string) =>
  hook.taken.findLast(
    ({ json }) =>
      json.alertcondition === condition && (json.subject ?? json.alertlocation) === subject,
  )?.json.alertaction === 'trigger';

/** Waits until each healthy cluster is True from a check made after now, and Rollcall is not blind. */
export function untilAllProbed(system, what: string, withinMs = 45_000) {
  // A round that has just ended may be recorded a moment from now.
  const since = new Date(Date.now() + 500).toISOString();
  const probed = ({ status, lastHeartbeatTime }) => status === 'True' && lastHeartbeatTime > since;
  return promised(system, `Every healthy cluster is True ${what}`, withinMs, () =>
    inEveryOrg(
      system,
      async (org) => !fires(org, 'Probing') && (await readinessOf(org)).every(probed),
    ),
  );
}

export const untilReady = ({ roles }) =>
  patiently(async () => {
    const replicas = Object.values(roles).flat();
    const answers = await Promise.all(replicas.map(({ api }) => api('GET', '/readyz')));
    return answers.every(({ status }) => status === 200);
  });
