import type { MaybePromise } from '../../../index.js';

/**
 * A stretch of one type's log. A position is two whole numbers, as in `1767225600000-42`: the time of the append, which
 * never falls, and a count that rises by one with each. Positions are ordered by the first and then the second.
 */
export interface LogPage {
  readonly entries: readonly { readonly position: string; readonly text: string }[];
  /** The position of the last event that was appended, even if it has been dropped since. At first its time is 0. */
  readonly head: string;
}

/** A webhook subscription as it is stored. Both parts are opaque text. */
export interface StoredWebhook {
  /** What was asked for. Only a subscribe writes it. */
  readonly record: string;
  /** How far delivery has got. Only the subscription's job writes it. */
  readonly progress: string;
}

/** Creates a webhook subscription or, if it exists, replaces its record and its lifetime and keeps its progress. */
export interface WebhookWrite extends StoredWebhook {
  readonly id: string;
  /** The user whose share it takes. */
  readonly owner: string;
  /** The store drops the subscription after this long. */
  readonly ttlMs: number;
}

/** The limit for which a store refuses a new subscription. */
export type WebhookLimit = 'maxWebhooks' | 'maxWebhooksPerUser';

/** One worker's turn at delivering to a webhook subscription. */
export interface DeliveryJob extends StoredWebhook {
  readonly id: string;
  /** Stores progress, and returns the record as it now stands. Returns nothing if the subscription is gone, or another worker's. */
  save(progress: string): MaybePromise<string | undefined>;
  /** Deletes the subscription, unless it is another worker's. */
  end(): MaybePromise<void>;
}

/** Asks for a job to be run again later, by any replica. */
export interface DeliveryPause {
  readonly delayMs: number;
  /** Resolves to true as soon as there is reason to run it sooner, and else to false once the delay is over. */
  readonly woken: Promise<boolean>;
}

/** What a backend knows of the server that it works for. */
export interface EventServerInfo {
  /** Replicas with the same name share their events and subscriptions. */
  readonly serverName: string;
  /** The options of `events()` that have the same names. */
  readonly limits: Readonly<Record<'retentionMs' | 'maxStoredBytes' | WebhookLimit, number>>;
  /** Call it when any replica has appended to a type's log. */
  onAppend(name: string): void;
  /** Call it when any replica has written or deleted a subscription. */
  onWebhookChange(id: string): void;
  /** Run it for each subscription, on one worker at a time, until it resolves to nothing. It lasts while there are events to wait for. */
  deliver(job: DeliveryJob): Promise<DeliveryPause | undefined>;
  /** Logs a failure, as the server logs its own. */
  report(error: unknown): void;
}

/** Keeps logs and webhook subscriptions. A `ProtocolError` that it throws reaches the client. */
export interface EventStore {
  /** Whether other processes use it too. */
  readonly shared: boolean;
  /** Begins to run jobs and to report changes. It may follow `stop`. */
  start(): void;
  /** Waits for the running jobs, which have been told to pause, and gives up its timers and connections. */
  stop(): Promise<void>;
  /** Adds an event to a type's log. It is called before `start` too, in a process that only emits. */
  append(name: string, text: string): MaybePromise<void>;
  /** Returns up to `count` events that follow a position, and stops early once they have `bytes` bytes. */
  read(name: string, after: string, count: number, bytes: number): Promise<LogPage>;
  readWebhook(id: string): Promise<StoredWebhook | undefined>;
  /** Returns the limit's name if there is no room. */
  writeWebhook(write: WebhookWrite): Promise<WebhookLimit | undefined>;
  /** Returns whether there was such a subscription. */
  deleteWebhook(id: string): Promise<boolean>;
}

/** Where events live. `redisEvents` from `mcpwright/redis` is one. */
export type EventBackend = (server: EventServerInfo) => EventStore;
