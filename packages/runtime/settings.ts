import { readFileSync } from 'node:fs';
import { decodeBuffer } from 'encoding-sniffer';
import type { z } from 'zod';
import { type SettingDefinition, settingDefinitions } from './setting-definitions.ts';

export * from './setting-definitions.ts';

type Definitions = typeof settingDefinitions;

/** The parsed settings. Durations are in milliseconds. */
export type Settings = { [Key in keyof Definitions]: z.output<Definitions[Key]['schema']> };

/** Text by setting: flags under the setting's key (`port`, `rootTokenFile`), or variables. */
export type SettingSource = Readonly<Record<string, string | undefined>>;

const given = (text: string | undefined): string | undefined => text?.trim() || undefined;

/** The text of a file that the setting `name` points at. */
export function readSettingFile(name: string, path: string): string {
  try {
    return decodeBuffer(readFileSync(path), { defaultEncoding: 'utf-8' }).trim();
  } catch (cause) {
    throw new Error(`${name} names ${path}, which cannot be read.`, { cause });
  }
}

function readSetting(
  key: string,
  { variable, schema, secret, default: fallback }: SettingDefinition,
  flags: SettingSource,
  env: SettingSource,
): unknown {
  const pick = (text: string | undefined, path: string | undefined): string | undefined => {
    if (!secret || !path) return text;
    if (text) throw new Error(`Set ${variable} or ${variable}_FILE, not both.`);
    return readSettingFile(`${variable}_FILE`, path);
  };
  const text =
    pick(given(flags[key]), given(flags[`${key}File`])) ??
    pick(given(env[variable]), given(env[`${variable}_FILE`])) ??
    fallback;
  const result = schema.safeParse(text);
  if (!result.success) throw new Error(`${variable} must be ${result.error.issues[0]?.message}.`);
  return result.data;
}

function checkTogether(settings: Settings): void {
  const { databaseUrl, redisUrl, partitions, partitionCount } = settings;
  if (redisUrl && !databaseUrl) {
    throw new Error('REDIS_URL needs DATABASE_URL: the embedded database keeps its own queue.');
  }
  if (partitions?.some((partition) => partition >= partitionCount)) {
    throw new Error(
      `ROLLCALL_PARTITIONS must be below ROLLCALL_PARTITION_COUNT, ${partitionCount}.`,
    );
  }
  if (!settings.tlsCert !== !settings.tlsKey)
    throw new Error('Set ROLLCALL_TLS_CERT and ROLLCALL_TLS_KEY together.');
  const { receiverProxyUrl, receiverProxyBypass, receiverProxyDomains } = settings;
  if (!receiverProxyUrl && (receiverProxyBypass || receiverProxyDomains)) {
    throw new Error(
      'ROLLCALL_RECEIVER_PROXY_BYPASS and ROLLCALL_RECEIVER_PROXY_DOMAINS need ROLLCALL_RECEIVER_PROXY_URL.',
    );
  }
  const oidc = [settings.oidcIssuer, settings.oidcAudience, settings.oidcMapping];
  if (oidc.some(Boolean) && !oidc.every(Boolean)) {
    throw new Error(
      'Set ROLLCALL_OIDC_ISSUER, ROLLCALL_OIDC_AUDIENCE and ROLLCALL_OIDC_MAPPING together.',
    );
  }
  const { oidcIssuer, oidcClientId, oidcClientSecret, oidcScopes } = settings;
  if (!oidcIssuer && (oidcClientId || oidcClientSecret || oidcScopes)) {
    throw new Error(
      'ROLLCALL_OIDC_CLIENT_ID, ROLLCALL_OIDC_CLIENT_SECRET and ROLLCALL_OIDC_SCOPES need ROLLCALL_OIDC_ISSUER.',
    );
  }
}

/**
 * Reads every setting, where a flag wins over a variable. An error names the bad setting, and never
 * its value.
 */
export function readSettings(flags: SettingSource, env: SettingSource): Settings {
  const entries = Object.entries(settingDefinitions).map(([key, definition]) => [
    key,
    readSetting(key, definition, flags, env),
  ]);
  const settings = Object.fromEntries(entries) as Settings;
  checkTogether(settings);
  return settings;
}
