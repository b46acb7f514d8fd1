import { LIST_CHANGED, type McpNotification, type SubscriptionFilter } from '../../../generated/index.js';
import type { MaybePromise } from '../../util/promises.js';
import type { OutboundNotification } from '../context.js';
import { DROPS_LEFTOVER_WORK, type ServerConfig } from '../options.js';
import type { RequestState } from '../request.js';
import type { Bus, BusListener } from './bus.js';

/** A list that can change, by the name of its capability. */
export type ListKind = keyof typeof LIST_CHANGED;

/** The part of a listen filter that an extension honours, and the topics that carry its notifications. */
export interface ListenGrant {
  /** Added to the filter that the server acknowledges. */
  readonly accepted: SubscriptionFilter;
  readonly topics: readonly string[];
  /** Asked for each notification on those topics. Default: the listener hears them all. */
  mayHear?(notification: McpNotification): MaybePromise<boolean>;
  /** Called once nothing more can be missed. `send` reaches this stream alone, as to tell it how things stand. */
  opened?(send: (topic: string, notification: OutboundNotification) => void): void;
}

interface BusMessage {
  readonly origin: string;
  readonly topic: string;
  readonly notification: McpNotification;
}

/** One listen stream. While its reader is behind, it keeps only the newest notification of each topic. */
class Listener {
  readonly request: RequestState;
  #held: Map<string, OutboundNotification> | undefined;

  constructor(request: RequestState) {
    this.request = request;
  }

  send(topic: string, notification: OutboundNotification): void {
    const { request } = this;
    if (request.signal.aborted) return;
    if (!this.#held) {
      if (!request.isBehind) return void request.notify(notification);
      this.#held = new Map();
      request
        .whenCaughtUp()
        .then(() => this.#catchUp())
        .catch(request.config.report);
    }
    this.#held.set(topic, notification);
  }

  #catchUp(): void {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const [topic, notification] of held) this.send(topic, notification);
  }
}

/** Takes notifications to the listeners of their topic, in this process and over the bus. */
export class Hub {
  /** Counts the changes to the lists. */
  changes = 0;
  readonly #config: ServerConfig;
  readonly #bus: Bus | undefined;
  /** By topic: its listeners, each with the grant that it listens under. */
  readonly #listeners = new Map<string, Map<Listener, ListenGrant>>();
  readonly #changedLists = new Set<ListKind>();
  #origin: string | undefined;
  #unsubscribe: (() => MaybePromise<void>) | undefined;

  constructor(config: ServerConfig, bus: Bus | undefined) {
    this.#config = config;
    this.#bus = bus;
  }

  start(): void {
    const listener: BusListener = {
      message: (text) => this.#receive(text),
      error: this.#config.report,
      gap: () => {
        for (const listeners of this.#listeners.values())
          for (const { request } of listeners.keys()) request.stop('graceful');
      },
    };
    this.#unsubscribe ??= this.#bus?.subscribe(listener, this.#config.info.name);
  }

  async stop(): Promise<void> {
    const unsubscribe = this.#unsubscribe;
    this.#unsubscribe = undefined;
    await unsubscribe?.();
  }

  ready(): MaybePromise<void> {
    return this.#bus?.ready?.();
  }

  /** Sends the granted topics to the request's client, and resolves when the request is cancelled or stopped. */
  async listen(grants: readonly ListenGrant[], request: RequestState): Promise<void> {
    if (request.signal.aborted) return;
    const listener = new Listener(request);
    for (const grant of grants)
      for (const topic of grant.topics)
        this.#listeners.set(topic, (this.#listeners.get(topic) ?? new Map()).set(listener, grant));
    try {
      await new Promise((resolve) => {
        request.signal.addEventListener('abort', resolve);
        for (const grant of grants)
          grant.opened?.((topic, notification) => listener.send(topic, notification));
      });
    } finally {
      for (const topic of grants.flatMap(({ topics }) => topics)) {
        const listeners = this.#listeners.get(topic);
        if (listeners?.delete(listener) && listeners.size === 0) this.#listeners.delete(topic);
      }
    }
  }

  /** Changes that are made together cause one notification. */
  listChanged(kind: ListKind): void {
    this.changes++;
    if (this.#changedLists.has(kind)) return;
    this.#changedLists.add(kind);
    queueMicrotask(() => {
      this.#changedLists.delete(kind);
      void this.publish(LIST_CHANGED[kind].method, new LIST_CHANGED[kind]());
    });
  }

  /** Local listeners are told first, so they do not depend on the bus. A failure of the bus is reported. */
  async publish(topic: string, { method, params }: OutboundNotification): Promise<void> {
    try {
      const notification = { method, params: { ...params } };
      const delivered = this.#deliver(topic, notification);
      // Elsewhere this does not wait, since the caller may hold a lock that a listener's read needs.
      if (DROPS_LEFTOVER_WORK) await delivered;
      if (!this.#bus) return;
      const message: BusMessage = { origin: (this.#origin ??= crypto.randomUUID()), topic, notification };
      await this.#bus.publish(JSON.stringify(message), this.#config.info.name);
    } catch (error) {
      this.#config.report(error);
    }
  }

  #receive(text: string): void {
    try {
      const { origin, topic, notification } = JSON.parse(text) as BusMessage;
      if (origin !== this.#origin) void this.#deliver(topic, notification);
    } catch (error) {
      this.#config.report(error);
    }
  }

  /** Resolves when every listener that may hear the notification has been sent it. It never rejects. */
  #deliver(topic: string, notification: McpNotification): Promise<unknown> {
    const deliveries = Array.from(this.#listeners.get(topic) ?? [], async ([listener, grant]) => {
      if (!grant.mayHear || (await grant.mayHear(notification))) listener.send(topic, notification);
    });
    return Promise.all(deliveries.map((delivery) => delivery.catch(this.#config.report)));
  }
}
