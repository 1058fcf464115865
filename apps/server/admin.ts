import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readPositions } from '#events';
import { migrations, openRegistry, type Registry } from '#registry';
import {
  copyDatabase,
  ensureSigningKey,
  type LogVerdict,
  rebuildReadModels,
  recordRestore,
  type RestoredOrg,
  verifyOrgLog,
} from '#registry/audit';
import * as secrets from '#registry/secrets';
import type { Tables } from '#registry/store';
import { openRuntime, type Settings } from '#runtime';
import { counted, type Output, print, printNote, show, showTable, withSpinner } from '#terminal';

async function withRegistry<T>(
  settings: Settings,
  work: (registry: Registry) => Promise<T>,
): Promise<T> {
  if (!settings.databaseUrl && !existsSync(join(settings.dataDir, 'database'))) {
    throw new Error(
      `${settings.dataDir} holds no registry. Set ROLLCALL_DATA_DIR or DATABASE_URL as the server has it.`,
    );
  }
  const runtime = await openRuntime<Tables>(
    { ...settings, logLevel: 'error' },
    { migrations, timeouts: false },
  );
  try {
    return await work(await openRegistry(runtime));
  } finally {
    await runtime.close();
  }
}

/** Every org, or only the one named. */
async function orgsOf({ db }: Registry, only?: string): Promise<string[]> {
  const names = [...(await readPositions(db)).keys()].filter((org) => org === (only ?? org));
  if (names.length === 0) throw new Error(`No org is named ${only}.`);
  return names;
}

export function keys(settings: Settings, options: Output & { forget?: string }): Promise<void> {
  return withRegistry(settings, async (registry) => {
    if (options.forget !== undefined) {
      const destroyed = await secrets.forgetKey(registry, options.forget);
      await ensureSigningKey(registry);
      printNote(`Destroyed ${counted(destroyed, 'secret')}. Register the affected clusters again.`);
    }
    const keys = await secrets.listKeys(registry);
    await showTable(
      options,
      { keys },
      { KEY: (key) => key.id, STATE: (key) => key.state, SECRETS: (key) => key.secrets },
      keys,
    );
    await secrets.requireKeys(registry);
  });
}

export function reseal(settings: Settings, options: Output): Promise<void> {
  return withRegistry(settings, async (registry) => {
    await secrets.requireKeys(registry);
    const outcome = await withSpinner('Resealing', (update) =>
      secrets.reseal(registry, (done) => update(`Resealed ${counted(done, 'secret')}`)),
    );
    show(options, outcome, () =>
      print(
        `Resealed ${counted(outcome.resealed, 'secret')} under key ${registry.keys.sealingId}.`,
      ),
    );
    if (outcome.unreadable > 0) {
      throw new Error(
        `Could not open ${counted(outcome.unreadable, 'damaged secret')}. ` +
          'Rotate the clusters that show CredentialUnavailable, then reseal again.',
      );
    }
  });
}

export function rebuild(settings: Settings, options: Output & { org?: string }): Promise<void> {
  return withRegistry(settings, async (registry) => {
    const orgs: { org: string; events: number; clusters: number }[] = [];
    for (const org of await orgsOf(registry, options.org)) {
      const rebuilt = await withSpinner(`Rebuilding ${org}`, (update) =>
        rebuildReadModels(registry, org, (position) =>
          update(`Rebuilding ${org}: ${counted(position, 'event')}`),
        ),
      );
      orgs.push({ org, ...rebuilt });
    }
    await showTable(
      options,
      { orgs },
      { ORG: (row) => row.org, EVENTS: (row) => row.events, CLUSTERS: (row) => row.clusters },
      orgs,
    );
  });
}

export function verify(settings: Settings, options: Output & { org?: string }): Promise<void> {
  return withRegistry(settings, async (registry) => {
    const orgs: LogVerdict[] = [];
    for (const org of await orgsOf(registry, options.org)) {
      const verdict = await withSpinner(`Verifying ${org}`, (update) =>
        verifyOrgLog(registry, org, (position) =>
          update(`Verifying ${org}: ${counted(position, 'event')}`),
        ),
      );
      orgs.push(verdict);
    }
    show(options, { orgs }, () => {
      for (const verdict of orgs) {
        const intact = `The log of ${counted(verdict.position, 'event')} is intact.`;
        print(`Org ${verdict.org}: ${'problem' in verdict ? verdict.problem : intact}`);
      }
    });
    if (orgs.some((verdict) => 'problem' in verdict)) {
      throw new Error(
        'The database was changed from outside Rollcall. Keep a copy as evidence, and compare it with a backup.',
      );
    }
  });
}

export function restored(settings: Settings, options: Output): Promise<void> {
  return withRegistry(settings, async (registry) => {
    const orgs: RestoredOrg[] = [];
    for (const org of await orgsOf(registry)) orgs.push(await recordRestore(registry, org));
    show(options, { orgs }, () => {
      for (const { org, lastPosition, lastTime, earlier, ...contents } of orgs) {
        print(`Org ${org}: the backup ends at position ${lastPosition}, ${lastTime}.`);
        for (const cutoff of earlier) {
          print(
            '  A restore was recorded before. If this is the same restore, the backup ends at ' +
              `position ${cutoff.lastPosition}, ${cutoff.lastTime}.`,
          );
        }
        for (const [kind, names] of Object.entries(contents))
          print(`  ${kind}: ${names.join(', ') || 'none'}`);
      }
      print(
        'Any of these that was revoked, removed or rotated after that time is back. Do it again.',
      );
    });
  });
}

export async function importEmbedded(settings: Settings, options: Output): Promise<void> {
  if (!settings.databaseUrl)
    throw new Error('Set DATABASE_URL to the empty PostgreSQL database to copy into.');
  const rows = await withRegistry({ ...settings, databaseUrl: undefined }, async (source) => {
    await secrets.requireKeys(source);
    return withRegistry({ ...settings, sealKeys: source.settings.sealKeys }, (target) =>
      withSpinner('Copying', (update) =>
        copyDatabase(source.db, target.db, (copied) => update(`Copied ${counted(copied, 'row')}`)),
      ),
    );
  });
  show(options, { rows }, () =>
    print(`Copied ${counted(rows, 'row')}. The data folder is unchanged.`),
  );
  printNote(
    `Start Rollcall with DATABASE_URL and the same seal keys and root token. Generated ones are in ${settings.dataDir}.`,
  );
}
