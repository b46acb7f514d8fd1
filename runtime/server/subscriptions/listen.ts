import {
  InvalidParamsError,
  LIST_CHANGED,
  MetaKey,
  SubscriptionsAcknowledgedNotification,
  SubscriptionsListenRequest,
  SubscriptionsListenResult,
  type ServerCapabilities,
  type SubscriptionFilter,
  type SubscriptionsListenRequestParams,
} from '../../../generated/index.js';
import { linkOf, type Context } from '../context.js';
import type { Route } from '../dispatcher.js';
import type { RequestState } from '../request.js';
import type { Hub, ListenGrant, ListKind } from './hub.js';

/** Each name is kept for as long as the stream, and each URI is matched against every template. */
const CHARACTERS_PER_TOPIC = 256;

function checkSize(filter: SubscriptionFilter, maxTopics: number): void {
  let count = 0;
  for (const list of Object.values(filter).filter(Array.isArray)) {
    for (const name of list) {
      count += Math.ceil(JSON.stringify(name).length / CHARACTERS_PER_TOPIC);
      if (count > maxTopics) {
        throw new InvalidParamsError(
          `A listen may name ${maxTopics} things at most (maxListenTopics), and a long name counts as several.`,
        );
      }
    }
  }
}

/** A list's topic is the method of its notification. */
function listGrants(filter: SubscriptionFilter, mayChange: (kind: ListKind) => unknown): ListenGrant[] {
  return Object.entries(LIST_CHANGED)
    .filter(([kind, notification]) => filter[notification.filter] && mayChange(kind as ListKind))
    .map(([, notification]) => ({
      accepted: { [notification.filter]: true },
      topics: [notification.method],
    }));
}

/** Returns the filter that all of the grants honour together. */
function acceptedBy(grants: readonly ListenGrant[]): SubscriptionFilter {
  const all: SubscriptionFilter = {};
  for (const [member, value] of grants.flatMap(({ accepted }) => Object.entries(accepted)))
    all[member] = Array.isArray(all[member]) ? all[member].concat(value) : value;
  return all;
}

/** @see https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions */
export function listenRoute(
  hub: Hub,
  declared: ServerCapabilities,
  grantUpdates: (uris: string[], ctx: Context) => Promise<ListenGrant>,
  extensionGrants: (filter: SubscriptionFilter, ctx: Context) => Promise<ListenGrant[]>,
  mountGrant: (
    filter: SubscriptionFilter,
    updates: ListenGrant | undefined,
    ctx: Context,
  ) => Promise<ListenGrant>,
): Route<SubscriptionsListenRequestParams> {
  return {
    descriptor: SubscriptionsListenRequest,
    async handle({ notifications: filter }, ctx) {
      const request = linkOf<RequestState>(ctx);
      checkSize(filter, request.config.limits.maxListenTopics);
      await hub.ready();
      // A front has promised its own listener every list, also one that this server has yet to begin.
      const grants = listGrants(filter, (kind) => declared[kind]?.listChanged || request.inherited);
      const uris = [...new Set(filter.resourceSubscriptions)];
      const updates =
        uris.length > 0 && declared.resources?.subscribe ? await grantUpdates(uris, ctx) : undefined;
      if (updates) grants.push(updates);
      grants.push(...(await extensionGrants(filter, ctx)));
      const mounted = await mountGrant(filter, updates, ctx);
      if (grants.length > 0 || Object.keys(mounted.accepted).length > 0) grants.push(mounted);

      void ctx.notify(new SubscriptionsAcknowledgedNotification({ notifications: acceptedBy(grants) }));
      if (grants.length > 0) await hub.listen(grants, request);
      return new SubscriptionsListenResult({ _meta: { [MetaKey.subscriptionId]: ctx.requestId } });
    },
  };
}
