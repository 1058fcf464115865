import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import {
  parseInput,
  RollcallError,
  type Source,
  type SourcePatch,
  type SourceRequest,
  sourceRequestSchema,
  type SourceState,
  toSourceRequest,
  withoutBlankFields,
} from '#contract';
import { checkAwsUse, KubeconfigRefused } from '#kube';
import type { Principal } from '../access/principal.ts';
import type { Connector } from '../connect/connector.ts';
import { mergePatch } from '../store/merge-patch.ts';
import type { Store } from '../store/parts.ts';
import { write, writeDryRun, type Writer } from '../store/write.ts';
import { checkNew, requireReadable } from './admission.ts';
import { checkSourceControl } from './escalation.ts';
import { getSource, requireBridge } from './queries.ts';

type Parts = Store & Pick<Connector, 'credentialResolver'>;

function checkProviders({ credentialResolver }: Parts, org: string, source: SourceState): void {
  const providers = credentialResolver.providersOf(org);
  const { kind, consumer, provider: name, roleArn } = source;
  if (kind === 'ClusterProfile' && consumer === undefined && providers.length === 0) {
    throw new RollcallError(
      'invalid_request',
      'This org has no credential provider. Give a consumer to use Secrets, or ask the operator to list one in ROLLCALL_PROVIDER_FILE.',
    );
  }
  try {
    if (name !== undefined) checkAwsUse(providers, { org, name, roleArn });
  } catch (error) {
    if (!(error instanceof KubeconfigRefused)) throw error;
    throw new RollcallError('forbidden', error.message);
  }
}

/** Checks a source as it is to be, and gives the form in which the log records it. */
async function admit(
  parts: Parts,
  writer: Writer,
  request: SourceRequest,
  uid: string,
): Promise<SourceState> {
  const { cluster = '', namespace = '' } = request;
  const given = { ...withoutBlankFields(request), cluster, namespace, uid };
  checkProviders(parts, writer.org, given);
  if (cluster) await requireReadable(writer, given);
  return given;
}

export function createSource(
  parts: Parts,
  author: Principal,
  request: SourceRequest,
  { dryRun = false } = {},
): Promise<Source> {
  checkSourceControl(author);
  return (dryRun ? writeDryRun : write)(parts, author, async (writer) => {
    await checkNew(writer, 'source', request.name);
    const data = await admit(parts, writer, request, randomUUID());
    await writer.append([{ type: 'SourceCreated', data }]);
    return getSource({ ...parts, db: writer.tx }, author.org, request.name);
  });
}

export function updateSource(
  parts: Parts,
  author: Principal,
  name: string,
  patch: SourcePatch,
  { dryRun = false } = {},
): Promise<Source> {
  checkSourceControl(author);
  return (dryRun ? writeDryRun : write)(parts, author, async (writer) => {
    const { state: previous } = await requireBridge(writer.tx, author.org, 'source', name);
    const merged = mergePatch(toSourceRequest(previous), patch);
    const request = parseInput(sourceRequestSchema, merged, 'patch');
    const next = await admit(parts, writer, request, previous.uid);
    if (!isDeepStrictEqual(next, previous))
      await writer.append([{ type: 'SourceUpdated', data: { ...next, previous } }]);
    return getSource({ ...parts, db: writer.tx }, author.org, name);
  });
}
