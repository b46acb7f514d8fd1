import {
  ForbiddenError,
  MAX_WEBHOOK_BODY_BYTES,
  type DeliveryMode,
  type EventDescriptor,
  type EventOccurrence,
} from '../../../../generated/extensions/events/index.js';
import { describeIssues, findHeaderParams, type HeaderParam } from '../../../client/extension.js';
import { InvalidParamsError, type MaybePromise, type Schema } from '../../../index.js';
import { requireScopes, serveSchema, type ServedSchema } from '../../../server/extension.js';
import type { Server } from '../../../server/index.js';
import { exceedsBytes } from '../../../util/bytes.js';
import { isObject } from '../../../util/json.js';
import { andThen, isPromise } from '../../../util/promises.js';
import { quote } from '../../../util/text.js';
import { withTimeout } from '../../../util/waits.js';
import type { EventDetails, EventOptions, Subscriber } from './declaration.js';

export type Data = EventOccurrence['data'];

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

  /** Throws unless the subscriber may have these events now. */
  async checkAccess(args: Data, subscriber: Subscriber): Promise<void> {
    const { options } = this;
    const mayHave =
      this.isVisibleTo(subscriber) &&
      this.#hasScopes(subscriber) &&
      (options.authorize === undefined ||
        (await this.inTime('authorize', options.authorize(args, subscriber))) === true);
    if (!mayHave) throw new ForbiddenError(`The caller may not have these events of "${this.name}".`);
  }

  /** A callback that never answered would stop a subscription for good, while its heartbeats and refreshes went on. */
  inTime<T>(callback: keyof EventOptions, answer: MaybePromise<T>): MaybePromise<T> {
    if (!isPromise(answer)) return answer;
    return withTimeout(
      answer,
      CALLBACK_MS,
      `The ${callback} of "${this.name}" did not answer in ${CALLBACK_MS} ms.`,
    );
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
      data: this.options.transform?.(event.data, args, subscriber) as Data,
    });
  }

  #serialize(schema: ServedSchema | undefined, event: EventOccurrence): MaybePromise<string> {
    return andThen(schema?.check(event.data) ?? { value: event.data }, (checked) => {
      if (checked.issues)
        throw new TypeError(
          `An event of "${this.name}" does not fit its payload:\n${describeIssues(checked.issues)}`,
        );
      const { value } = checked;
      // A promise, a Date and a Map are objects too, and none of them is written as its members.
      if (!isObject(value) || Object.prototype.toString.call(value) !== '[object Object]')
        throw new TypeError(`The data of an event of "${this.name}" must be an object.`);
      event.data = value;
      const json = JSON.stringify(event);
      const maxBytes = MAX_WEBHOOK_BODY_BYTES - CURSOR_BYTES;
      if (!exceedsBytes(json, maxBytes)) return json;
      throw new RangeError(
        `An event of "${this.name}" is larger than ${maxBytes} bytes. Send an id in place of the content.`,
      );
    });
  }

  #hasScopes(subscriber: Subscriber): boolean {
    try {
      requireScopes(subscriber, this.options.scopes);
      return true;
    } catch {
      return false;
    }
  }
}
