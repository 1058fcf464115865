import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { mistakeInExpression } from '#checks';
import {
  type CheckPatch,
  type CheckRequest,
  type CheckState,
  type CustomCheck,
  defaultCheckRules,
  parseSelector,
  RollcallError,
  selectorImplies,
  fieldError,
  nameTaken,
} from '#contract';
import { checkNamespace, outOfReach } from '../../access/confine.ts';
import type { Principal } from '../../access/principal.ts';
import { reachOf } from '../../access/rights.ts';
import { scanClusters } from '../../clusters/scan.ts';
import { pick } from '../../collections.ts';
import type { Store } from '../../store/parts.ts';
import { write, writeDryRun, type Writer } from '../../store/write.ts';
import { decideMoved, reviewCoverage } from './coverage.ts';
import { findCheck, getCheck, listChecks } from './definitions.ts';

const MAX_CHECKS = 50;
const CLUSTERS_PER_BATCH = 1000;
const ruleKeys = ['selector', 'severity', 'resource', 'healthy'] as const;

/** A check reads with the clusters' own credentials, and its message tells of what it read. */
function checkReach(principal: Principal, { name, selector, resource }: CheckState): void {
  if (!selectorImplies(selector, reachOf(principal))) {
    throw outOfReach(
      principal,
      `the check ${name} may run on others`,
      'Add that to its selector, or use another token.',
    );
  }
  checkNamespace(principal, resource.namespace, `the check ${name}`);
}

export async function checkExpression(healthy: string | null | undefined): Promise<void> {
  const mistake = healthy ? await mistakeInExpression(healthy) : undefined;
  if (!mistake) return;
  throw fieldError('healthy', `The expression has a mistake ${mistake}. Correct it.`);
}

/** Null resets a field. */
export function patched(check: CheckState, patch: CheckPatch): CheckState {
  const { name, uid, selector, severity, resource, healthy } = { ...check, ...patch };
  return {
    name,
    uid,
    selector: selector ?? defaultCheckRules.selector,
    severity: severity ?? defaultCheckRules.severity,
    resource,
    healthy,
  };
}

export const newCheck = (request: CheckRequest): CheckState =>
  patched({ ...defaultCheckRules, ...request, uid: randomUUID() }, {});

/** Brings the clusters up to date that a check selected before a change, or selects after it. */
async function reviewSelected(
  writer: Writer,
  before?: CheckState,
  after?: CheckState,
): Promise<void> {
  const selectors = [before ?? [], after ?? []]
    .flat()
    .map(({ selector }) => parseSelector(selector));
  const moved = before && after && !isDeepStrictEqual(before.resource, after.resource);
  for (let cursor: string | undefined = ''; cursor !== undefined;) {
    const { rows, more } = await scanClusters(
      writer.tx,
      writer.org,
      { cursor, limit: CLUSTERS_PER_BATCH },
      ({ state }) => selectors.some((selects) => selects(state.labels)),
    );
    const clusters = rows.map(({ state }) => state);
    if (moved) await writer.append(clusters.flatMap((one) => decideMoved(one, after, writer.time)));
    await reviewCoverage(writer, clusters);
    cursor = more ? clusters.at(-1)?.name : undefined;
  }
}

export async function createCheck(
  parts: Store,
  principal: Principal,
  request: CheckRequest,
  { dryRun = false } = {},
): Promise<CustomCheck> {
  const check = newCheck(request);
  checkReach(principal, check);
  await checkExpression(check.healthy);
  return (dryRun ? writeDryRun : write)(parts, principal, async (writer) => {
    const others = await listChecks(writer.tx, writer.org);
    if (others.some(({ name }) => name === check.name)) throw nameTaken('check', check.name);
    if (others.length >= MAX_CHECKS) {
      throw new RollcallError(
        'conflict',
        `An org may have ${MAX_CHECKS} checks. Remove one first.`,
      );
    }
    await writer.append([{ type: 'CheckCreated', data: check }]);
    if (!dryRun) await reviewSelected(writer, undefined, check);
    return getCheck(writer.tx, writer.org, check.name);
  });
}

export async function updateCheck(
  parts: Store,
  principal: Principal,
  name: string,
  patch: CheckPatch,
  { dryRun = false } = {},
): Promise<CustomCheck> {
  await checkExpression(patch.healthy);
  return (dryRun ? writeDryRun : write)(parts, principal, async (writer) => {
    const before = await getCheck(writer.tx, writer.org, name);
    const after = patched(before, patch);
    checkReach(principal, before);
    checkReach(principal, after);
    const changed = ruleKeys.filter((key) => !isDeepStrictEqual(before[key], after[key]));
    if (changed.length === 0) return before;
    await writer.append([
      { type: 'CheckUpdated', data: { ...after, previous: pick(before, changed) } },
    ]);
    if (!dryRun) await reviewSelected(writer, before, after);
    return { ...after, created: before.created };
  });
}

export function removeCheck(parts: Store, principal: Principal, name: string): Promise<boolean> {
  return write(parts, principal, async (writer) => {
    const check = await findCheck(writer.tx, writer.org, name);
    if (!check) return false;
    checkReach(principal, check);
    await writer.append([{ type: 'CheckDeleted', data: { name, uid: check.uid } }]);
    await reviewSelected(writer, check);
    return true;
  });
}
