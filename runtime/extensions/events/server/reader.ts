import {
  ErrorCode,
  UnsupportedError,
  type DeliveryMode,
} from '../../../../generated/extensions/events/index.js';
import { InvalidParamsError, RefusalCode, type ProtocolError } from '../../../index.js';
import type { Context } from '../../../server/index.js';
import { BATCH_EVENTS, Occurrence, type Batch } from './batch.js';
import { keepsMembers } from './compatibility.js';
import type { Subscriber } from './declaration.js';
import type { Data, EventType } from './event-type.js';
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
    await reader.check();
    return reader;
  }

  /** How long it is until the next check of access is due. */
  get untilCheckMs(): number {
    return this.checkedAt + this.#service.limits.recheckMs - Date.now();
  }

  /** Throws if the type has gone or changed too much, or if a check of access is due and fails. */
  async check(): Promise<EventType> {
    const type = this.#type?.isRemoved === false ? this.#type : await this.#findType();
    if (this.untilCheckMs <= 0) {
      await type.checkAccess(this.#args, this.subscriber);
      this.checkedAt = Date.now();
    }
    return type;
  }

  /**
   * Returns the next events that the subscription gets, `limit` at most, and moves past them.
   * @param lifetime Only a source is given its signal, which a request then has to make.
   */
  async read(lifetime: Pick<Context, 'signal'>, limit = BATCH_EVENTS): Promise<Batch> {
    const type = await this.check();
    const { log, limits, report } = this.#service;
    const { cursor, notBefore, subscriber } = this;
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
    if (type.options.match || type.options.transform) batch = await this.#select(type, batch);
    if (batch.events.length > limit) {
      const events = batch.events.slice(0, limit);
      batch = { ...batch, events, cursor: (events.at(-1) as Occurrence).cursor, hasMore: true };
    }
    this.cursor = batch.cursor;
    if (!batch.hasMore) this.notBefore = undefined;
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

  /** An event on which the server's own code throws is logged and leaves a gap, since it would fail again for ever. */
  async #select(type: EventType, batch: Batch): Promise<Batch> {
    const { options } = type;
    const events: Occurrence[] = [];
    let failure: { error: unknown } | undefined;
    for (const event of batch.events) {
      try {
        const matches: unknown = options.match
          ? options.match(event.parsed.data, this.#args, this.subscriber)
          : true;
        // A promise would count as true, and give every subscriber every event.
        if (typeof (matches as PromiseLike<unknown>)?.then === 'function')
          throw new TypeError(`The match of "${type.name}" returned a promise. It must answer at once.`);
        if (!matches) continue;
        if (!options.transform) events.push(event);
        else
          events.push(
            new Occurrence(await type.transform(event.json, this.#args, this.subscriber), event.cursor),
          );
      } catch (error) {
        failure ??= { error };
      }
    }
    if (failure) this.#service.report(failure.error);
    return { ...batch, events, truncated: batch.truncated || failure !== undefined };
  }
}
