import {
  EXTENSION_ID,
  ListEventsRequest,
  PollEventsRequest,
  StreamEventsRequest,
  SubscribeEventsRequest,
  UnsubscribeEventsRequest,
  type EventsCapability,
} from '../../../../generated/extensions/events/index.js';
import type { Server } from '../../../server/index.js';
import type { EventBackend } from './backend.js';
import { EventTypes } from './event-types.js';
import { EventLog } from './log.js';
import { MemoryStore } from './memory-store.js';
import type { EventLimits, EventsOptions } from './options.js';
import { poll } from './poll.js';
import { push } from './push.js';
import type { Service } from './reader.js';
import { Courier } from './webhooks/courier.js';
import { canPost, Poster } from './webhooks/post.js';
import { WebhookSubscriptions } from './webhooks/subscriptions.js';

/** The extension on one server. */
export interface Installed extends Pick<Service, 'types' | 'log'> {
  start(): void;
  stop(): Promise<void>;
}

/** Builds the extension's parts for a server, and adds its methods. */
export function installEvents(server: Server, limits: EventLimits, options: EventsOptions): Installed {
  const report = (error: unknown): string => server.report(error);
  const types = new EventTypes(server, canPost());
  const backend: EventBackend = options.backend ?? ((info) => new MemoryStore(info));
  const store = backend({
    serverName: server.info.name,
    limits,
    onAppend(name) {
      log.onAppend(name);
      types.wakeups.wakeSoon(name);
    },
    onWebhookChange: (id) => courier.changes.wake(id),
    deliver: (job) => courier.deliver(job),
    report,
  });
  const log: EventLog = new EventLog(store);
  const service: Service = { types, log, limits, report };
  const poster = new Poster(options.unsafeAllowOrigins);
  const courier: Courier = new Courier(service, poster, store.shared, options.retryDelaysMs);
  const webhooks = new WebhookSubscriptions(service, store, poster);

  server.addExtension(EXTENSION_ID, { listChanged: true } satisfies EventsCapability);
  server.handle(ListEventsRequest, (params, ctx) => types.list(params, ctx));
  server.handle(PollEventsRequest, (params, ctx) => poll(service, params, ctx));
  server.handle(StreamEventsRequest, (params, ctx) => push(service, params, ctx));
  server.handle(SubscribeEventsRequest, (params, ctx) => webhooks.subscribe(params, ctx));
  server.handle(UnsubscribeEventsRequest, (params, ctx) => webhooks.unsubscribe(params, ctx));

  return {
    types,
    log,
    start() {
      types.isServing = true;
      courier.start();
      store.start();
    },
    stop() {
      types.isServing = false;
      courier.stop();
      poster.close();
      return store.stop();
    },
  };
}
