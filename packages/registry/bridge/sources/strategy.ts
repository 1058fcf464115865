import { z } from 'zod';
import { RollcallError } from '#contract';
import type { KubeObject, ResourceType } from '#syncer';

/** How a source turns a hub's objects into registrations. */
export interface Strategy {
  resource: ResourceType;
  /** The Secrets to watch, and the key by which an object asks for each. */
  secrets?: { labelSelector?: string; keyOf: (secret: KubeObject) => string | undefined };
  /** Why an object is not to be taken on yet. Once it has been, this is not asked again. */
  holdBack?: (object: KubeObject) => string | undefined;
  /** The credential and settings, yet to be checked as any request's are. */
  fieldsOf: (object: KubeObject, secretsAt: (key: string) => KubeObject[]) => object;
}

export const secretSchema = z.object({ data: z.record(z.string(), z.base64()).default({}) });

export const cannotImport = (cause: string): RollcallError =>
  new RollcallError('invalid_request', cause);
