import {
  ErrorCode,
  UnsupportedError,
  type DeliveryMode,
} from '../../../../generated/extensions/events/index.js';
import { InvalidParamsError, RefusalCode, type ProtocolError } from '../../../index.js';
import type { Context } from '../../../server/index.js';
import { BATCH_EVENTS, MAX_BATCH_BYTES, Occurrence, type Batch } from './batch.js';
import { keepsMembers } from './compatibility.js';
import type { Subscriber } from './declaration.js';
import type { Data, EventType, Lifetime } from './event-type.js';
import { unknownEvent, type EventTypes, type Target } from './event-types.js';
import type { EventLog } from './log.js';
import type { EventLimits } from './options.js';
import { readSource } from './source.js';

/** What the three modes of one server share. */
export interface Service {
  readonly types: EventTypes;
  readonly log: EventLog;
  readonly limits: EventLimits;
  readonly report: (error: unknown) => string;
}

/** A subscription, and how far it has got. */
export interface ReaderState extends Target {
  readonly subscriber: Subscriber;
  /** None means "from now". */
  readonly cursor: string | undefined;
  /** Until the subscription has caught up, events from before this time are skipped. */
  readonly notBefore: number | undefined;
  /** When its access was last checked. */
  readonly checkedAt: number;
  /** Until when its source has asked not to be read. */
  readonly restsUntil?: number | undefined;
}

/** Whether an error ends a subscription for good. After any other, delivery is tried again. */
export function endsSubscription({ code }: ProtocolError): boolean {
  return [
    ErrorCode.Forbidden,
    ErrorCode.NotFound,
    ErrorCode.Unsupported,
    InvalidParamsError.code,
    RefusalCode.Forbidden,
  ].some((each) => each === code);
}

function schemaChanged(name: string, feature: string): UnsupportedError {
  return new UnsupportedError(`The ${feature} of the event "${name}" has changed.`, {
    feature,
    reason: 'schema_changed',
  });
}

/** Reads one subscription's events, in any mode. It sees to it that the subscriber still may have them. */
export class Reader {
  subscriber: Subscriber;
  cursor: string | undefined;
  notBefore: number | undefined;
  checkedAt: number;
  restsUntil: number | undefined;
  readonly #service: Service;
  readonly #target: Target;
  #type: EventType | undefined;
  #args: Data = {};

  constructor(service: Service, state: ReaderState) {
    this.#service = service;
    this.#target = state;
    this.subscriber = state.subscriber;
    this.cursor = state.cursor;
    this.notBefore = state.notBefore;
    this.checkedAt = state.checkedAt;
    this.restsUntil = state.restsUntil;
  }

  /** Starts to read for a request, and throws if it may not be served. */
  static async open(
    service: Service,
    params: Target & { cursor?: string | null; maxAgeMs?: number },
    mode: DeliveryMode,
    ctx: Context,
  ): Promise<Reader> {
    const type = service.types.find(params, mode, ctx);
    const cursor = params.cursor ?? undefined;
    const reader = new Reader(service, {
      name: params.name,
      arguments: params.arguments,
      subscriber: { auth: ctx.auth, trusted: ctx.trusted },
      cursor,
      notBefore:
        cursor === undefined || params.maxAgeMs === undefined ? undefined : Date.now() - params.maxAgeMs,
      checkedAt: 0,
    });
    reader.#args = await type.parseArguments(params.arguments ?? {});
    reader.#type = type;
    await reader.check(ctx);
    return reader;
  }

  /** How long it is until the next check of access is due. */
  get untilCheckMs(): number {
    return this.checkedAt + this.#service.limits.recheckMs - Date.now();
  }

  /** Throws if the type has gone or changed too much, or if a check of access is due and fails. */
  async check(lifetime: Lifetime): Promise<EventType> {
    const type = this.#type?.isRemoved === false ? this.#type : await this.#findType();
    if (this.untilCheckMs <= 0) {
      await type.checkAccess(this.#args, this.subscriber, lifetime);
      this.checkedAt = Date.now();
    }
    return type;
  }

  /** Returns the next events that the subscription gets, `limit` at most, and moves past them. */
  async read(lifetime: Lifetime, limit = BATCH_EVENTS): Promise<Batch> {
    const type = await this.check(lifetime);
    const { log, limits, report } = this.#service;
    const { cursor, notBefore, subscriber, restsUntil = 0 } = this;
    const restMs = restsUntil - Date.now();
    if (restMs > 0 && cursor !== undefined)
      return { from: cursor, events: [], cursor, truncated: false, hasMore: false, nextPollMs: restMs };
    let batch = await (type.options.source
      ? readSource(
          type,
          this.#args,
          {
            cursor,
            limit,
            notBefore: notBefore === undefined ? undefined : new Date(notBefore),
            subscriber,
            signal: lifetime.signal,
          },
          { pollIntervalMs: limits.pollIntervalMs, report },
        )
      : log.read(type.name, cursor, notBefore));
    if (type.options.match || type.options.transform || batch.events.length > limit)
      batch = await this.#select(type, batch, limit);
    this.cursor = batch.cursor;
    if (batch.hasMore) return batch;
    this.notBefore = undefined;
    this.restsUntil = batch.nextPollMs && Date.now() + batch.nextPollMs;
    return batch;
  }

  /** A type that was removed and added again takes its subscriptions along, if they still fit it. */
  async #findType(): Promise<EventType> {
    const { name, arguments: given = {} } = this.#target;
    const type = this.#service.types.get(name);
    if (!type) throw unknownEvent(name);
    if (!keepsMembers(this.#type?.listing.payloadSchema, type.listing.payloadSchema))
      throw schemaChanged(name, 'payloadSchema');
    this.#args = await type.parseArguments(given).catch((error: unknown) => {
      throw error instanceof InvalidParamsError ? schemaChanged(name, 'inputSchema') : error;
    });
    if (this.#type) this.checkedAt = 0;
    return (this.#type = type);
  }

  /**
   * Takes the subscription's events from a batch, until there are enough. An event on which the server's own code throws
   * is logged and leaves a gap, since it would fail again for ever.
   */
  async #select(type: EventType, batch: Batch, limit: number): Promise<Batch> {
    const { options } = type;
    const events: Occurrence[] = [];
    let { cursor, hasMore } = batch;
    let bytes = 0;
    let failure: { error: unknown } | undefined;
    for (const event of batch.events) {
      if (events.length === limit || bytes >= MAX_BATCH_BYTES) {
        [cursor, hasMore] = [(events.at(-1) as Occurrence).cursor, true];
        break;
      }
      try {
        if (options.match && !type.matches(event.parsed.data, this.#args, this.subscriber)) continue;
        const sent = options.transform
          ? new Occurrence(await type.transform(event.json, this.#args, this.subscriber), event.cursor)
          : event;
        events.push(sent);
        bytes += sent.json.length;
      } catch (error) {
        failure ??= { error };
      }
    }
    if (failure) this.#service.report(failure.error);
    return { ...batch, events, cursor, hasMore, truncated: batch.truncated || failure !== undefined };
  }
}
