// What the author of a server writes to offer an event type.
import type { DeliveryMode } from '../../../../generated/extensions/events/index.js';
import type { MaybePromise, Schema } from '../../../index.js';
import type { Context, Registration } from '../../../server/index.js';
import type { EventDefinition, Given, Parsed } from '../define-event.js';

/** Who has subscribed. It is less than a request's `ctx`, since a webhook is served outside any request. */
export type Subscriber = Pick<Context, 'auth' | 'trusted'>;

/** The type of a value once it has been through JSON, where a `Date` is a string. */
type AsJson<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: AsJson<T[Key]> } : T;

/** What is known of an event beside its data. */
export interface EventDetails {
  /** The upstream's own id, if it has one. Clients drop an event whose id they have seen. Default: a random id. */
  eventId?: string | undefined;
  /** When it happened. Default: now. */
  timestamp?: Date | string | undefined;
}

/** What a `source` is asked for. */
export interface SourceRequest {
  /** One that the source gave out, as the client has sent it back. Without one, only a cursor for "now" is wanted. */
  readonly cursor: string | undefined;
  /** How many events are wanted. More lose nothing, but the page is then read again for the rest. */
  readonly limit: number;
  /** Events from before this are dropped, so the source may skip them. */
  readonly notBefore: Date | undefined;
  readonly subscriber: Subscriber;
  /** Aborts when the answer is no longer wanted. */
  readonly signal: AbortSignal;
}

/** What a `source` has found after a cursor. */
export interface SourcePage<Data = unknown> {
  /** The events, oldest first. Each has the same id whenever it is read. */
  events: readonly (EventDetails & { eventId: string; data: Data })[];
  /** Where the next read goes on. */
  cursor: string;
  /** Whether there is more to read at once. */
  hasMore?: boolean;
  /** Whether the upstream has lost events since the cursor. Subscribers are told of the gap. */
  truncated?: boolean;
  /** How long to wait before the next read. Default: the extension's `pollIntervalMs`. */
  nextPollMs?: number;
}

/** An event type, with who may have which of its events. */
export interface EventOptions<
  Input extends Schema | undefined = Schema | undefined,
  Payload extends Schema | undefined = Schema | undefined,
> extends EventDefinition<Input, Payload> {
  /** The modes to offer. Default: all three. Webhooks are offered only to authenticated callers. */
  delivery?: readonly DeliveryMode[];
  /** The OAuth scopes that a subscriber needs, all of them. */
  scopes?: readonly string[];
  /** Where this does not return `true`, the type is not listed to the caller, and does not exist for them. */
  visible?(subscriber: Subscriber): boolean;
  /**
   * Whether the caller may subscribe with these arguments. It is asked again every `recheckMs`, and anything but
   * `true` ends the subscription. While it throws, nothing is delivered.
   */
  authorize?(args: Parsed<Input>, subscriber: Subscriber): MaybePromise<boolean>;
  /** Whether a subscription gets an event. Default: each gets them all. It must not wait, or change the data. */
  match?(data: AsJson<Parsed<Payload>>, args: Parsed<Input>, subscriber: Subscriber): boolean;
  /** Returns the data as one subscription gets it, such as redacted. It must not wait, and must keep to `payload`. */
  transform?(
    data: AsJson<Parsed<Payload>>,
    args: Parsed<Input>,
    subscriber: Subscriber,
  ): AsJson<Parsed<Payload>>;
  /** Reads events from an upstream that has a cursor of its own. Such a type stores nothing, and takes no `emit`. */
  source?(args: Parsed<Input>, request: SourceRequest): MaybePromise<SourcePage<Given<Payload>>>;
}

/** An event type that a server offers. `remove` ends its subscriptions, unless it is added again at once. */
export interface EventHandle<Data = Record<string, unknown>> extends Registration {
  /**
   * Sends an event to its subscribers, on every replica. It resolves once the event is stored.
   * @throws TypeError if the data does not fit `payload`, and RangeError if the event is larger than 255 KiB
   * or nests deeper than 500 levels.
   */
  emit(data: Data, details?: EventDetails): Promise<void>;
}
