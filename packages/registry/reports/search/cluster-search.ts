import { z } from 'zod';
import { parseDuration, type SearchQuery } from '#contract';
import { FailureError, parseJson } from '#kube';
import type { Principal } from '../../access/principal.ts';
import { unknownCluster } from '../../clusters/queries.ts';
import type { Connector } from '../../connect/connector.ts';
import { pooledClientFor } from '../../connect/pooled-client.ts';
import { findSealedCluster, type SealedCluster } from '../../connect/sealed-cluster.ts';
import { impersonationHeaders, impersonationOf } from '../../gateway/impersonation.ts';
import type { AccessRecorder } from '../../gateway/record-access.ts';
import { checkRequest } from '../../gateway/rules.ts';
import { type Download, download, failureOf, ReplyTooLarge } from './download.ts';
import { parsePage, TABLE } from './parse-page.ts';
import { planReads, type Read, requestOf } from './plan-reads.ts';
import type { ReplyBudget } from './reply-budget.ts';
import { type GetDocument, resolveResource, type ResourceType } from './resolve-resource.ts';

const PAGE_OBJECTS = 250;
/** For a list whose page was too large. Helm's Secrets and CRDs can be a megabyte each. */
const FEW_OBJECTS = 10;
const MAX_PAGES = 4000;
const JSON_TYPE = 'application/json';

/** What all clusters of one search share. */
export interface Search {
  parts: Connector;
  recorder: AccessRecorder;
  org: string;
  query: SearchQuery;
  /** What the clusters are to call its requests in their audit logs. */
  auditId: string;
  /** The caller as it is now. */
  recheck: () => Promise<Principal>;
  budget: ReplyBudget;
  /** Whether its connections are kept for the next search. */
  keep: boolean;
  /** Resolves once the caller has room for more lines. */
  send: (lines: string) => Promise<void>;
  signal: AbortSignal;
}

/** A proxy whose cluster is gone answers 404 too, but not in this form. */
const notFoundSchema = z.object({ kind: z.literal('Status'), reason: z.literal('NotFound') });

/** One cluster's part of a search. Each of its requests is authorized as the gateway would. */
export class ClusterSearch {
  readonly #search: Search;
  readonly #name: string;
  /** Set if the caller may search only some of the cluster's namespaces. */
  isLimited = false;

  constructor(search: Search, name: string) {
    this.#search = search;
    this.#name = name;
  }

  /**
   * Sends the cluster's results. Resolves to their type, or undefined if it has no such type.
   * @throws FailureError or RollcallError, perhaps after some results
   */
  async run(): Promise<ResourceType | undefined> {
    const { query } = this.#search;
    const type = await resolveResource(this.#getDocument, query.resource);
    if (!type) return undefined;
    const [principal, { state }] = await this.#lookUp();
    const { reads, isLimited } = planReads(principal, state, type, query);
    this.isLimited = isLimited;
    let refusal: FailureError | undefined;
    for (const read of reads) {
      await this.#read(type, read).catch((error: unknown) => {
        if (!(error instanceof FailureError && error.failure.reason === 'Forbidden')) throw error;
        refusal ??= error;
      });
    }
    if (refusal) throw refusal;
    return type;
  }

  async #lookUp(): Promise<[Principal, SealedCluster]> {
    const { parts, org, recheck } = this.#search;
    const [principal, sealed] = await Promise.all([
      recheck(),
      findSealedCluster(parts.db, org, this.#name),
    ]);
    if (sealed?.org !== principal.org) throw unknownCluster(this.#name);
    return [principal, sealed];
  }

  async #read(type: ResourceType, { path, isOne }: Read): Promise<void> {
    const { query, send } = this.#search;
    const { name, labelSelector, fieldSelector, columns, image } = query;
    const byName = name && `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
    const filters = !isOne && {
      labelSelector,
      fieldSelector: [fieldSelector, byName].filter(Boolean).join(),
    };
    // Not async, so that only the lines are held while the caller takes them.
    const sendPage = (reply: Download, fail: () => FailureError) => {
      if (isOne && reply.status === 404 && parseJson(notFoundSchema, String(reply.body)))
        return undefined;
      const page =
        reply.status === 200 && parsePage(reply.body, { cluster: this.#name, type, query, isOne });
      if (!page) throw fail();
      const { lines, next } = page;
      return lines ? send(lines).then(() => next) : next;
    };

    let limit = PAGE_OBJECTS;
    let next: string | undefined;
    for (let pages = 0; pages < MAX_PAGES; pages += 1) {
      const parameters = Object.entries({
        ...(filters && { ...filters, limit: String(limit), continue: next }),
        includeObject: columns && image && 'Object',
      }).flatMap(([key, value]) => (value ? `${key}=${encodeURIComponent(value)}` : []));
      try {
        const after = await this.#get(path, parameters, columns ? TABLE : JSON_TYPE, sendPage);
        if (!after) return;
        if (after === next) break;
        next = after;
      } catch (error) {
        if (!(error instanceof ReplyTooLarge && limit === PAGE_OBJECTS)) throw error;
        limit = FEW_OBJECTS;
      }
    }
    const message = 'The cluster answered a list whose pages do not end';
    throw new FailureError({ reason: 'UnexpectedResponse', message });
  }

  readonly #getDocument: GetDocument = (path, schema, accept = JSON_TYPE) =>
    this.#get(path, [], accept, ({ status, body }, fail) => {
      const document = status === 200 && parseJson(schema, body.toString());
      if (!document) throw fail();
      return document;
    });

  /** Authorizes, records and sends one request. Its reply counts against the budget while in use. */
  async #get<T>(
    path: string,
    parameters: string[],
    accept: string,
    use: (reply: Download, fail: () => FailureError) => T | Promise<T>,
  ): Promise<T> {
    const { parts, recorder, query, auditId, budget, keep, signal } = this.#search;
    const [principal, sealed] = await this.#lookUp();
    const request = requestOf(path);
    const allowing = checkRequest(principal, sealed.state, request);
    const impersonation = impersonationOf(principal.actor, sealed.state, allowing);
    const client = await pooledClientFor(parts, sealed);
    Object.assign(client.headers, impersonation && impersonationHeaders(impersonation), {
      'audit-id': auditId,
    });
    const grant = allowing[0]?.grant?.name;
    await recorder.record(principal, sealed.state, { ...request, auditId, grant });

    const target = parameters.length > 0 ? `${path}?${parameters.join('&')}` : path;
    const timeoutMs = parseDuration(query.timeout ?? '10s');
    const lease = budget.lease();
    try {
      return await download(client, target, { accept, timeoutMs, lease, keep, signal }).then(
        (reply) => use(reply, () => new FailureError(failureOf(client, path, reply))),
      );
    } finally {
      lease.release();
    }
  }
}
