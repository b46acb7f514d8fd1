import {
  LIST_CHANGED,
  ResourceUpdatedNotification,
  SubscriptionsAcknowledgedNotification,
  SubscriptionsListenRequest,
  type JSONRPCNotification,
  type SubscriptionFilter,
} from '../../generated/index.js';
import { LocalError } from '../protocol/errors.js';
import { runDetached } from '../util/promises.js';
import { messageOf } from '../util/text.js';
import { reopenDelay, sleep, STABLE_STREAM_MS, untilAborted } from '../util/waits.js';
import type { CallOptions } from './call.js';
import type { ClientConfig } from './config.js';
import { abortError, classifyFailure } from './failures.js';

type ListName = keyof typeof LIST_CHANGED;

/** The options of `client.listen`. A callback that throws is reported to `onWarning`, and the stream goes on. */
export interface ListenOptions extends Pick<CallOptions, 'signal' | 'headers' | 'meta' | 'idleTimeoutMs'> {
  /** Is called when the server's tools, prompts or resources have changed. */
  onListChanged?: (list: ListName) => unknown;
  /** Is called when a resource in `resourceSubscriptions` has changed. */
  onResourceUpdated?: (uri: string) => unknown;
  /** Receives every notification, those of extensions too. */
  onNotification?: (notification: JSONRPCNotification) => unknown;
  /** Is called when the stream is open again. Changes in between were missed, so read again what you rely on. */
  onReconnect?: () => unknown;
}

/** An open subscription, from `client.listen`. */
export interface Subscription {
  /** The part of the filter that the server honours. */
  readonly accepted: SubscriptionFilter;
  /** Resolves when the subscription has ended for good: with the error, if the server refused to reopen it. */
  readonly closed: Promise<Error | undefined>;
  /** Ends the subscription. */
  close(): Promise<void>;
}

/** The part of a client that a subscription uses. */
interface Listener {
  request(
    descriptor: typeof SubscriptionsListenRequest,
    params: { notifications: SubscriptionFilter },
    options: CallOptions,
  ): Promise<unknown>;
}

function isEmpty(filter: SubscriptionFilter): boolean {
  return Object.values(filter).every((value) => !value || (Array.isArray(value) && value.length === 0));
}

/** Opens a listen stream, and opens it again whenever it ends. It resolves at the first acknowledgement. */
export function subscribe(
  client: Listener,
  config: ClientConfig,
  filter: SubscriptionFilter,
  options: ListenOptions,
): Promise<Subscription> {
  const stop = new AbortController();
  let accepted: SubscriptionFilter | undefined;
  let onAcknowledged: () => void;

  /** One callback's failure must not end the stream for the others. */
  function safely(callback: () => unknown): void {
    runDetached(callback, (error) => config.warn(`A subscription's callback threw: ${messageOf(error)}`));
  }

  function onNotification(notification: JSONRPCNotification): void {
    const { method, params } = notification;
    if (method === SubscriptionsAcknowledgedNotification.method) {
      const isReconnect = accepted !== undefined;
      accepted = SubscriptionsAcknowledgedNotification.params.decode(params).notifications;
      return isReconnect ? safely(() => options.onReconnect?.()) : onAcknowledged();
    }
    const list = (Object.keys(LIST_CHANGED) as ListName[]).find(
      (name) => LIST_CHANGED[name].method === method,
    );
    if (list) safely(() => options.onListChanged?.(list));
    if (method === ResourceUpdatedNotification.method && ResourceUpdatedNotification.params.is(params)) {
      safely(() => options.onResourceUpdated?.(params.uri));
    }
    safely(() => options.onNotification?.(notification));
  }

  async function keepOpen(signal: AbortSignal): Promise<void> {
    const { headers, meta, idleTimeoutMs } = options;
    for (let attempt = 0; ; attempt++) {
      const openedAt = Date.now();
      try {
        await client.request(
          SubscriptionsListenRequest,
          { notifications: filter },
          { headers, meta, idleTimeoutMs, signal, onNotification },
        );
      } catch (error) {
        if (!accepted || classifyFailure(error) === 'refused') throw error;
      }
      if (!accepted)
        throw new LocalError(
          'invalid-response',
          'The server ended the subscription without acknowledging it.',
        );
      if (isEmpty(accepted)) return;
      if (Date.now() - openedAt > STABLE_STREAM_MS) attempt = 0;
      await sleep(reopenDelay(attempt), [signal]);
    }
  }

  return new Promise((resolve, reject) => {
    const signals = [stop.signal, options.signal, config.closed];
    const closed = untilAborted(signals, keepOpen, abortError).then(
      () => undefined,
      (error: Error) => {
        reject(error);
        if (!accepted || signals.some((signal) => signal?.aborted)) return undefined;
        config.warn(`A subscription ended, and could not be reopened. ${error.message}`);
        return error;
      },
    );
    onAcknowledged = () =>
      resolve({
        get accepted() {
          return accepted ?? {};
        },
        closed,
        async close() {
          stop.abort();
          await closed;
        },
      });
  });
}
