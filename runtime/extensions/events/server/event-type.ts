import {
  ForbiddenError,
  MAX_WEBHOOK_BODY_BYTES,
  type DeliveryMode,
  type EventDescriptor,
  type EventOccurrence,
} from '../../../../generated/extensions/events/index.js';
import { describeIssues, findHeaderParams, type HeaderParam } from '../../../client/extension.js';
import { InvalidParamsError, type MaybePromise, type ProtocolError, type Schema } from '../../../index.js';
import { requireScopes, serveSchema, withStatus, type ServedSchema } from '../../../server/extension.js';
import type { Context, Server } from '../../../server/index.js';
import { exceedsBytes } from '../../../util/bytes.js';
import { isObject, nestsDeeperThan } from '../../../util/json.js';
import { findNonFinite } from '../../../util/numbers.js';
import { andThen, ignore, isPromise } from '../../../util/promises.js';
import { quote } from '../../../util/text.js';
import { afterDelay, untilAborted } from '../../../util/waits.js';
import type { EventDetails, EventOptions, Subscriber } from './declaration.js';

export type Data = EventOccurrence['data'];

/** A request makes its signal only when that is read, so it is read only for a callback that may wait. */
export type Lifetime = Pick<Context, 'signal'>;

const MODES: readonly DeliveryMode[] = ['poll', 'push', 'webhook'];
const OPTIONS: readonly string[] = [
  'name',
  'description',
  'input',
  'payload',
  '_meta',
  'delivery',
  'scopes',
  'visible',
  'authorize',
  'match',
  'transform',
  'source',
] satisfies (keyof EventOptions)[];

/** What a webhook's body has left for the cursor. */
const CURSOR_BYTES = 1024;
/** Clients refuse a message that nests too deeply, and could never get past it in the log. */
const MAX_DEPTH = 500;
const CALLBACK_MS = 60_000;

/** Throws on an option that nothing would act on, since ignoring one could leave the events unguarded. */
function checkOptions(options: EventOptions): void {
  const unknown = Object.keys(options).find((option) => !OPTIONS.includes(option));
  if (unknown) throw new TypeError(`It has the option "${unknown}". The options are ${OPTIONS.join(', ')}.`);
  const { delivery = MODES } = options;
  if (!Array.isArray(delivery) || delivery.length === 0 || !delivery.every((mode) => MODES.includes(mode)))
    throw new TypeError(`Its delivery must list some of ${MODES.join(', ')}.`);
}

let lastTime = 0;
let lastTimestamp = '';

/** Writing a date costs as much as the rest of an emit, and a burst of events shares one. */
function timestampOf(given: EventDetails['timestamp']): string {
  const time = given === undefined ? Date.now() : new Date(given).getTime();
  if (Number.isNaN(time)) throw new TypeError(`The timestamp ${quote(String(given))} is not a date.`);
  if (time !== lastTime || !lastTimestamp) [lastTime, lastTimestamp] = [time, new Date(time).toISOString()];
  return lastTimestamp;
}

/** An event type as the server serves it: its listing, and the checks of its arguments, its subscribers and its events. */
export class EventType {
  readonly name: string;
  readonly options: EventOptions;
  readonly listing: EventDescriptor;
  readonly headerParams: readonly HeaderParam[];
  isRemoved = false;
  readonly #input: ServedSchema | undefined;
  readonly #payload: ServedSchema | undefined;
  /** Checks data that has been parsed once already, which a library's schema need not accept. */
  readonly #transformed: ServedSchema | undefined;

  constructor(server: Server, options: EventOptions) {
    checkOptions(options);
    const { name, description, input, payload, _meta, delivery = MODES } = options;
    const serve = (schema: Schema | undefined, side: 'input' | 'output'): ServedSchema | undefined => {
      const served = schema && serveSchema(server, `event "${name}"`, schema, side);
      if ([served?.listed.type ?? 'object'].flat().includes('object')) return served;
      throw new TypeError(`Its ${side === 'input' ? side : 'payload'} must be an object.`);
    };
    this.name = name;
    this.options = options;
    this.#input = serve(input, 'input');
    this.#payload = serve(payload, 'output');
    this.#transformed = options.transform && serve(this.#payload?.listed, 'output');
    this.headerParams = findHeaderParams(this.#input?.listed);
    this.listing = {
      name,
      description,
      delivery: [...new Set(delivery)],
      inputSchema: { ...(this.#input?.listed ?? { properties: {} }), type: 'object' },
      payloadSchema: { ...this.#payload?.listed, type: 'object' },
      _meta,
    };
  }

  isVisibleTo({ auth, trusted }: Subscriber): boolean {
    return this.options.visible === undefined || this.options.visible({ auth, trusted }) === true;
  }

  async parseArguments(given: Data): Promise<Data> {
    const checked = (await this.#input?.check(structuredClone(given))) ?? { value: {} };
    if (!checked.issues) return checked.value as Data;
    throw new InvalidParamsError(
      `Invalid arguments for the event "${this.name}":\n${describeIssues(checked.issues)}`,
    );
  }

  /** The error has the extension's code, and on HTTP also the usual 403 challenge, so that a client can ask for the scopes. */
  requireScopes(subscriber: Subscriber): void {
    try {
      requireScopes(subscriber, this.options.scopes);
    } catch (error) {
      const { message, data } = error as ProtocolError;
      throw withStatus(new ForbiddenError(message, data as ForbiddenError['data']), 403);
    }
  }

  /** Throws unless the subscriber may have these events now. */
  async checkAccess(args: Data, subscriber: Subscriber, lifetime: Lifetime): Promise<void> {
    const { options } = this;
    this.requireScopes(subscriber);
    const mayHave =
      this.isVisibleTo(subscriber) &&
      (options.authorize === undefined ||
        (await this.inTime('authorize', lifetime.signal, () => options.authorize?.(args, subscriber))) ===
          true);
    if (!mayHave) throw new ForbiddenError(`The caller may not have these events of "${this.name}".`);
  }

  /**
   * Waits for a callback, but not past `signal` or a time limit. One that never answered would hold up a shutdown, or
   * stop a subscription for good while its heartbeats and refreshes went on.
   */
  async inTime<T>(
    callback: keyof EventOptions,
    signal: AbortSignal,
    call: (signal: AbortSignal) => MaybePromise<T>,
  ): Promise<T> {
    const late = new AbortController();
    const timer = afterDelay(CALLBACK_MS, () =>
      late.abort(new Error(`The ${callback} of "${this.name}" did not answer in ${CALLBACK_MS} ms.`)),
    );
    try {
      return await untilAborted([signal, late.signal], async (either) => call(either));
    } finally {
      clearTimeout(timer);
    }
  }

  /** Whether `match` gives a subscription an event with this data. */
  matches(data: Data, args: Data, subscriber: Subscriber): boolean {
    return Boolean(this.#atOnce('match', this.options.match?.(data, args, subscriber)));
  }

  /** Checks an event, and returns its JSON. */
  write(
    data: unknown,
    { eventId = crypto.randomUUID(), timestamp }: EventDetails = {},
  ): MaybePromise<string> {
    if (typeof eventId !== 'string' || eventId === '')
      throw new TypeError(`The eventId of an event of "${this.name}" must be a string that is not empty.`);
    return this.#serialize(this.#payload, {
      eventId,
      name: this.name,
      timestamp: timestampOf(timestamp),
      data: data as Data,
    });
  }

  /** Returns an event's JSON as `transform` makes it for one subscription. */
  transform(json: string, args: Data, subscriber: Subscriber): MaybePromise<string> {
    // Each subscription gets a copy of its own, which it may change.
    const event = JSON.parse(json) as EventOccurrence;
    return this.#serialize(this.#transformed, {
      ...event,
      data: this.#atOnce('transform', this.options.transform?.(event.data, args, subscriber)) as Data,
    });
  }

  #serialize(schema: ServedSchema | undefined, event: EventOccurrence): MaybePromise<string> {
    return andThen(schema?.check(event.data) ?? { value: event.data }, (checked) => {
      if (checked.issues)
        throw new TypeError(
          `An event of "${this.name}" does not fit its payload:\n${describeIssues(checked.issues)}`,
        );
      const { value } = checked;
      const path = schema ? undefined : findNonFinite(value);
      if (path) throw new TypeError(`${quote(path.join('.'))} is NaN or infinite, which JSON cannot carry.`);
      event.data = value as Data;
      // A promise, a Date and a Map are objects too, and none of them is written as its members.
      const isPlain = isObject(value) && Object.prototype.toString.call(value) === '[object Object]';
      const json = isPlain ? JSON.stringify(event) : '';
      // The data comes last, and its `toJSON` may have made anything of it.
      if (!json.endsWith('}}'))
        throw new TypeError(`The data of an event of "${this.name}" must be an object.`);
      if (nestsDeeperThan(json, MAX_DEPTH))
        throw new RangeError(`An event of "${this.name}" nests deeper than ${MAX_DEPTH} levels.`);
      const maxBytes = MAX_WEBHOOK_BODY_BYTES - CURSOR_BYTES;
      if (!exceedsBytes(json, maxBytes)) return json;
      throw new RangeError(
        `An event of "${this.name}" is larger than ${maxBytes} bytes. Send an id in place of the content.`,
      );
    });
  }

  /** A promise from `match` would count as true, and give every subscriber every event. */
  #atOnce<T>(callback: keyof EventOptions, answer: T): T {
    if (!isPromise<unknown>(answer)) return answer;
    answer.then(undefined, ignore);
    throw new TypeError(`The ${callback} of "${this.name}" returned a promise. It must answer at once.`);
  }
}
