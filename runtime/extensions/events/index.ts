export * from '../../../generated/extensions/events/index.js';
export { listEvents } from './client/list.js';
export type { SubscribeOptions } from './client/options.js';
export { webhookReceiver, type WebhookReceiver, type WebhookReceiverOptions } from './client/receiver.js';
export { subscribe, type EventSubscription, type ReceivedEvent } from './client/subscribe.js';
export { defineEvent, type EventDefinition } from './define-event.js';
export { addEvent, events } from './extension.js';
export type {
  DeliveryJob,
  DeliveryPause,
  EventBackend,
  EventServerInfo,
  EventStore,
  LogPage,
  StoredWebhook,
  WebhookLimit,
  WebhookWrite,
} from './server/backend.js';
export type {
  EventDetails,
  EventHandle,
  EventOptions,
  SourcePage,
  SourceRequest,
  Subscriber,
} from './server/declaration.js';
export type { EventLimits, EventsOptions } from './server/options.js';
