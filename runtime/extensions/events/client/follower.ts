import {
  CallbackEndpointError,
  ForbiddenError,
  NotFoundError,
  ResourceExhaustedError,
  UnsupportedError,
  type DeliveryMode,
  type EventDescriptor,
} from '../../../../generated/extensions/events/index.js';
import { classifyFailure, findHeaderParams, mirrorParams, receivedError } from '../../../client/extension.js';
import type { CallOptions, Client } from '../../../client/index.js';
import { HeaderMismatchError, LocalError, ProtocolError } from '../../../index.js';
import { readLimits } from '../../../util/limits.js';
import { ignore } from '../../../util/promises.js';
import { messageOf, printable, quote } from '../../../util/text.js';
import { reopenDelay, sleep, STABLE_STREAM_MS } from '../../../util/waits.js';
import { Inbox } from './inbox.js';
import { listEvents } from './list.js';
import type { SubscribeOptions } from './options.js';
import { poll } from './poll.js';
import { push } from './push.js';
import { OPEN_MODE, type Mode, type Session } from './session.js';

/** One break is routine. This many in a row are worth a warning. */
const FAILURES_TO_WARN = 4;

const ERROR_CLASSES = [
  CallbackEndpointError,
  ForbiddenError,
  NotFoundError,
  ResourceExhaustedError,
  UnsupportedError,
];

/** Gives an error that has one of the extension's codes the class of that code. */
function withClass(error: unknown): unknown {
  // A lack of scopes comes in an HTTP 403, which the transport reports as its own error.
  if (error instanceof LocalError && Object(error.cause).code === ForbiddenError.code)
    return receivedError(error.cause as Parameters<typeof receivedError>[0], ERROR_CLASSES);
  if (!(error instanceof ProtocolError) || !ERROR_CLASSES.some(({ code }) => code === error.code))
    return error;
  return receivedError(error.toJSON(), ERROR_CLASSES);
}

/** Keeps one subscription's inbox filled: it chooses the mode, and starts it again after each break. */
export class Follower implements Session {
  readonly client: Client;
  readonly inbox: Inbox;
  readonly signal: AbortSignal;
  readonly target: Session['target'];
  readonly minPollMs: number;
  options: CallOptions = {};
  wasAccepted = false;
  modeName: DeliveryMode = 'poll';
  /** Is called whenever the server has accepted the subscription. */
  onAccepted: (() => void) | undefined;
  readonly #given: SubscribeOptions;
  #notBefore: number | undefined;
  /** The modes that may be used, the best first. */
  #usable: readonly DeliveryMode[];
  #offered: readonly string[] = [];
  #mode: Mode | undefined;
  /** Set from a new listing until the server accepts what was made of it. */
  #isListingNew = false;
  /** How many attempts in a row have come to nothing. */
  #failures = 0;

  constructor(client: Client, target: Session['target'], options: SubscribeOptions, signal: AbortSignal) {
    const { cursor = null, maxAgeMs, mode, receiver } = options;
    if (mode === 'webhook' && !receiver) throw new TypeError('The mode "webhook" needs the option receiver.');
    this.client = client;
    this.inbox = new Inbox(cursor);
    this.signal = signal;
    this.target = target;
    this.minPollMs = readLimits({ minPollMs: 1000 }, options).minPollMs;
    this.#given = options;
    this.#notBefore = maxAgeMs === undefined || cursor === null ? undefined : Date.now() - maxAgeMs;
    this.#usable = mode ? [mode] : receiver ? ['webhook', 'push', 'poll'] : ['push', 'poll'];
  }

  /** `maxAgeMs` bounds only the backlog at the start. A break later on must not skip events. */
  resumption(): ReturnType<Session['resumption']> {
    const { cursor, count } = this.inbox;
    const notBefore = cursor === null || count > 0 ? undefined : this.#notBefore;
    return Number.isFinite(notBefore)
      ? { cursor, maxAgeMs: Math.max(Math.ceil(Date.now() - (notBefore as number)), 0) }
      : { cursor };
  }

  accepted(hasCaughtUp = false): void {
    if (hasCaughtUp) this.#notBefore = undefined;
    this.wasAccepted = true;
    this.#isListingNew = false;
    // A poll that was answered has done its job. A stream that was only opened has not.
    if (this.modeName === 'poll') this.#failures = 0;
    this.onAccepted?.();
  }

  /** Runs until the signal aborts, or rejects with the error that ends the subscription for good. */
  async run(): Promise<void> {
    try {
      let mustList = true;
      while (!this.signal.aborted) {
        const startedAt = Date.now();
        const { count } = this.inbox;
        try {
          if (mustList) await this.#choose();
          mustList = false;
          await this.#mode?.run();
        } catch (thrown) {
          if (this.signal.aborted) return;
          const error = withClass(thrown);
          if (!mustList && this.#mayBeStale(error)) mustList = this.#isListingNew = true;
          else if (!mustList && this.#mayFallBack(error)) mustList = true;
          else if (!this.wasAccepted || this.#isFinal(error)) throw error;
          // Delivery that has brought an event starts the back-off afresh too.
          if (this.inbox.count > count || Date.now() - startedAt > STABLE_STREAM_MS) this.#failures = 0;
          await this.#backOff(this.#failures++, error);
        }
      }
    } finally {
      await this.#mode?.close?.();
    }
  }

  /** Reads the type from the server's list, and takes from it the mode and the headers. */
  async #choose(): Promise<void> {
    const { headers, meta, receiver } = this.#given;
    const { name } = this.target;
    const options = { headers, meta, signal: this.signal };
    let type: EventDescriptor | undefined;
    for await (const listed of listEvents(this.client, { ...options, fresh: this.#isListingNew })) {
      if (listed.name !== name) continue;
      type = listed;
      break;
    }
    if (!type) throw new NotFoundError(`The server lists no event ${quote(name)}.`, { kind: 'event' });
    const offered = (this.#offered = type.delivery);
    const modeName = this.#usable.find((mode) => offered.includes(mode));
    if (!modeName) {
      throw new LocalError(
        'unsupported',
        `The event ${quote(name)} is offered by ${printable(offered.join(', '))}, and this subscription can use ${this.#usable.join(', ')}.`,
      );
    }
    const mirrored = mirrorParams(findHeaderParams(type.inputSchema), this.target.arguments);
    this.options = { ...options, headers: { ...headers, ...mirrored } };
    if (this.#mode && modeName === this.modeName) return;
    await this.#mode?.close?.();
    this.modeName = modeName;
    this.#mode =
      modeName === 'webhook'
        ? receiver?.[OPEN_MODE](this)
        : { run: () => (modeName === 'push' ? push : poll)(this) };
  }

  /** Whether a new listing may mend the error, and has not just failed to. */
  #mayBeStale(error: unknown): boolean {
    const isOfListing = [NotFoundError, UnsupportedError, HeaderMismatchError].some(
      (kind) => error instanceof kind,
    );
    return isOfListing && !this.#isListingNew;
  }

  /** A stream that never opens, as behind a proxy that buffers whole responses, gives way to polling. */
  #mayFallBack(error: unknown): boolean {
    const isSilent =
      error instanceof LocalError && (error.code === 'timeout' || error.code === 'lost-stream');
    const canPoll = this.#usable.includes('poll') && this.#offered.includes('poll');
    if (this.wasAccepted || this.modeName !== 'push' || !isSilent || !canPoll) return false;
    this.#usable = ['poll'];
    return true;
  }

  #isFinal(error: unknown): boolean {
    // These two pass when other subscriptions lapse, or the receiver can be reached again.
    if (error instanceof ResourceExhaustedError || error instanceof CallbackEndpointError) return false;
    return classifyFailure(error) === 'refused';
  }

  async #backOff(failures: number, error: unknown): Promise<void> {
    if (failures + 1 === FAILURES_TO_WARN)
      this.client.warn(
        `The subscription to ${quote(this.target.name)} keeps failing, and is retried. ${printable(messageOf(error))}`,
      );
    const askedMs = Number(Object((error as ProtocolError).data).retryAfterMs) || 0;
    await sleep(Math.max(reopenDelay(failures), askedMs), [this.signal]).catch(ignore);
  }
}
