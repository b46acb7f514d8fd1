import {
  EventListChangedNotification,
  ListEventsRequest,
  NotFoundError,
  UnsupportedError,
  type DeliveryMode,
  type EventsSubscriptionFilter,
  type ListEventsRequestParams,
  type ListEventsResult,
} from '../../../../generated/extensions/events/index.js';
import type { SubscriptionFilter } from '../../../index.js';
import { Catalog, checkMirroredParams, type Listed } from '../../../server/extension.js';
import type { Context, ListenGrant, Server } from '../../../server/index.js';
import { BoundedMap } from '../../../util/bounded-map.js';
import { quote } from '../../../util/text.js';
import type { Data, EventType } from './event-type.js';
import { Wakeups } from './wakeups.js';

/** What every request about one subscription names. */
export interface Target {
  readonly name: string;
  readonly arguments?: Data | undefined;
}

const MAX_REMOVED_KEPT = 10_000;

export function unknownEvent(name: string): NotFoundError {
  return new NotFoundError(`Unknown event ${quote(name)}.`, { kind: 'event' });
}

/** A server's event types. */
export class EventTypes {
  /** Wakes the subscriptions to a type, by its name, when it has new events or has been removed. */
  readonly wakeups = new Wakeups();
  isServing = false;
  readonly #server: Server;
  readonly #canPost: boolean;
  readonly #byName = new Map<string, EventType>();
  readonly #removed = new BoundedMap<true>(MAX_REMOVED_KEPT);
  /** A client that saw `webhook` in its list would choose that mode, so callers who cannot have it get another list. */
  readonly #withWebhooks: Catalog<Listed, ListEventsResult>;
  readonly #withoutWebhooks: Catalog<Listed, ListEventsResult>;
  #isAnnouncing = false;

  /** @param canPost Whether this runtime can deliver to webhooks safely. */
  constructor(server: Server, canPost: boolean) {
    this.#server = server;
    this.#canPost = canPost;
    this.#withWebhooks = new Catalog(ListEventsRequest, server);
    this.#withoutWebhooks = new Catalog(ListEventsRequest, server);
  }

  /** Adds a type, and returns the function that removes it. */
  add(type: EventType): () => void {
    const { name, listing, options } = type;
    const access = {
      scopes: options.scopes,
      visible: options.visible && ((ctx: Context) => type.isVisibleTo(ctx)),
    };
    const delivery = listing.delivery.filter((mode) => mode !== 'webhook');
    const removals = [this.#withWebhooks.add(name, { ...access, listing })];
    if (delivery.length > 0)
      removals.push(this.#withoutWebhooks.add(name, { ...access, listing: { ...listing, delivery } }));
    this.#byName.set(name, type);
    this.#announce();
    return () => {
      if (type.isRemoved) return;
      type.isRemoved = true;
      for (const remove of removals) remove();
      this.#byName.delete(name);
      this.#removed.set(name, true);
      this.wakeups.wakeSoon(name);
      this.#announce();
    };
  }

  get(name: string): EventType | undefined {
    return this.#byName.get(name);
  }

  /** Whether this process once had the type. One that never did may only be an older replica. */
  wasRemoved(name: string): boolean {
    return this.#removed.get(name) === true;
  }

  list(params: ListEventsRequestParams, ctx: Context): ListEventsResult {
    return (this.#canPost && ctx.auth ? this.#withWebhooks : this.#withoutWebhooks).list(params, ctx);
  }

  /** Returns the type that a request names, and throws unless the caller may ask for it in this mode. */
  find(target: Target, mode: DeliveryMode, ctx: Context): EventType {
    const type = this.get(target.name);
    if (!type?.isVisibleTo(ctx)) throw unknownEvent(target.name);
    type.requireScopes(ctx);
    checkMirroredParams(type.headerParams, target.arguments, ctx.headers);
    if (type.listing.delivery.includes(mode) && (mode !== 'webhook' || this.#canPost)) return type;
    throw new UnsupportedError(`The event "${type.name}" is not offered by ${mode}.`, {
      feature: 'deliveryMode',
      value: mode,
    });
  }

  grantChanges({
    eventsListChanged,
  }: SubscriptionFilter & EventsSubscriptionFilter): ListenGrant | undefined {
    if (eventsListChanged !== true) return undefined;
    return { accepted: { eventsListChanged }, topics: [EventListChangedNotification.method] };
  }

  /** Changes that are made together cause one notification. */
  #announce(): void {
    if (!this.isServing || this.#isAnnouncing) return;
    this.#isAnnouncing = true;
    queueMicrotask(() => {
      this.#isAnnouncing = false;
      void this.#server.publish(EventListChangedNotification.method, new EventListChangedNotification());
    });
  }
}
