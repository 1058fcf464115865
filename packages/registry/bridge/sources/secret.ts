import { decodeBuffer } from 'encoding-sniffer';
import { z } from 'zod';
import type { KubeObject } from '#syncer';
import { cannotImport } from './entry.ts';

export const SECRETS = { apiVersion: 'v1', kind: 'Secret' };

export const secretSchema = z.object({ data: z.record(z.string(), z.base64()).default({}) });

/** The text under one key of a Secret. It is UTF-8 unless a byte order mark says otherwise. */
export function secretText({ data }: KubeObject, key: string): string | undefined {
  const value: unknown = Object.getOwnPropertyDescriptor(data ?? {}, key)?.value;
  if (typeof value !== 'string') return undefined;
  const bytes = Buffer.from(value, 'base64');
  return decodeBuffer(bytes, { transportLayerEncodingLabel: 'utf-8' }).trim() || undefined;
}

export function kubeconfigIn(secret: KubeObject, key: string): string {
  const text = secretText(secret, key);
  if (text) return text;
  throw cannotImport(`Its Secret has no key ${key}. Put the kubeconfig there.`);
}
