import type { SubscriptionState } from '#contract';
import type { AlertNotice, Notice } from '../../notice.ts';
import type { Destination } from '../../subscriptions/destination.ts';

/** One HTTP POST. Header names are in lower case. */
export interface Message {
  url: URL;
  headers: Record<string, string>;
  body: string;
}

export interface RenderContext {
  org: string;
  subscription: SubscriptionState;
  destination: Destination;
  now: number;
  resendMs: number;
  /** Where people reach the console. */
  publicUrl: string;
  firing(): Promise<AlertNotice[]>;
}

/** How one kind of receiver is spoken to. */
export interface Receiver {
  render(
    items: { id: string; notice: Notice }[],
    context: RenderContext,
  ): Message[] | Promise<Message[]>;
  /** How many deliveries one attempt may carry. They then share a single lane. */
  batch?: number;
  /** Waits for a burst to go quiet, though no longer than `mostMs`. */
  gather?: { quietMs: number; mostMs: number };
  /** Whether it drops a trigger for an alert that it holds open. Each wave then gets its own identity. */
  deduplicates?: boolean;
  /** The pause after each success. */
  restMs?: number;
  /** The status after which trying again is of no use. */
  refusal?: number;
}

export const jsonMessage = (url: URL, body: unknown): Message => ({
  url,
  headers: { 'content-type': 'application/json' },
  body: JSON.stringify(body),
});

/** The URL of a route below a base. A URL that already ends in the route is left as it is. */
export function urlWithRoute(base: string, route: string): URL {
  const url = new URL(base);
  const path = url.pathname.replace(/\/$/, '');
  url.pathname = path.endsWith(route) ? path : path + route;
  return url;
}

export const isAlert = (notice: Notice): notice is AlertNotice =>
  notice.kind === 'trigger' || notice.kind === 'resolve';

export const testText = ({ org, subscription }: RenderContext): string =>
  `A test of the subscription ${subscription.name} in the Rollcall org ${org}.`;

/** The console's page for a cluster, or for all alerts. */
export const linkTo = (cluster: string | null, { publicUrl }: RenderContext): string =>
  `${publicUrl}/#/${cluster === null ? 'alerts' : `clusters/${cluster}`}`;
