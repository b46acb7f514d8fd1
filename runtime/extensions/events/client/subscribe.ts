import type { DeliveryMode, EventOccurrence } from '../../../../generated/extensions/events/index.js';
import { compileCheck, describeIssues, lifetimeOf, type Check } from '../../../client/extension.js';
import type { Client } from '../../../client/index.js';
import { LocalError, type MetaObject } from '../../../index.js';
import { findNonFinite } from '../../../util/numbers.js';
import { isPromise } from '../../../util/promises.js';
import { quote } from '../../../util/text.js';
import { onAbort } from '../../../util/waits.js';
import type { EventDefinition, Given, Parsed } from '../define-event.js';
import { Follower } from './follower.js';
import type { SubscribeOptions } from './options.js';

/** An event, as the loop gets it. Its data comes from outside, so trust it no more than a tool's result. */
export interface ReceivedEvent<Data = Record<string, unknown>> {
  /** The same for every copy of this event. */
  readonly eventId: string;
  readonly name: string;
  /** When it happened, in ISO 8601. */
  readonly timestamp: string;
  readonly data: Data;
  /** Safe to store once this event has been handled. It is `null` if the type cannot replay. */
  readonly cursor: string | null;
  readonly _meta?: MetaObject;
}

/** An open subscription. Read it with `for await`, once. Leaving the loop closes it. */
export interface EventSubscription<Data = Record<string, unknown>> extends AsyncIterable<
  ReceivedEvent<Data>
> {
  /** How its events are delivered. */
  readonly mode: DeliveryMode;
  /** The position after every event that the loop has finished with. */
  readonly cursor: string | null;
  /** Ends the subscription, and with it the loop. */
  close(): Promise<void>;
}

type ArgumentsOf<Type> = Type extends EventDefinition<infer Input> ? Given<Input> : Record<string, unknown>;
type DataOf<Type> =
  Type extends EventDefinition<EventDefinition['input'], infer Payload>
    ? Parsed<Payload>
    : Record<string, unknown>;
type Rest<Args> =
  Record<never, never> extends Args
    ? [args?: Args, options?: SubscribeOptions]
    : [args: Args, options?: SubscribeOptions];

class Subscription implements EventSubscription<unknown> {
  cursor: string | null;
  readonly #follower: Follower;
  readonly #options: SubscribeOptions;
  readonly #check: Check | undefined;
  readonly #stop = new AbortController();
  #running: Promise<void> | undefined;
  #failure: { readonly error: unknown } | undefined;
  #isBeingRead = false;

  constructor(
    client: Client,
    target: Follower['target'],
    options: SubscribeOptions,
    check: Check | undefined,
  ) {
    this.#follower = new Follower(client, target, options, this.#stop.signal);
    this.#options = options;
    this.#check = check;
    this.cursor = options.cursor ?? null;
  }

  get mode(): DeliveryMode {
    return this.#follower.modeName;
  }

  /** Resolves once the server has accepted the subscription. */
  open(): Promise<void> {
    const follower = this.#follower;
    const { arrival } = follower.inbox;
    const signals = [lifetimeOf(follower.client), this.#options.signal].filter(
      (signal) => signal !== undefined,
    );
    const stop = (): void => {
      this.#stop.abort();
      arrival.ring();
    };
    const releases = signals.map((signal) => onAbort(signal, stop));
    if (signals.some(({ aborted }) => aborted)) stop();
    return new Promise((resolve, reject) => {
      follower.onAccepted = () => {
        // Until the first event, the place to resume from is where the subscription began.
        if (this.#options.cursor == null && follower.inbox.count === 0) this.cursor ??= follower.inbox.cursor;
        follower.onAccepted = undefined;
        resolve();
      };
      this.#running = follower
        .run()
        .catch((error: unknown) => void (this.#failure = { error }))
        .then(() => {
          for (const release of releases) release();
          arrival.ring();
          const [closed] = signals as [AbortSignal];
          reject(
            this.#failure?.error ??
              closed.reason ??
              new LocalError('aborted', 'The subscription was aborted.'),
          );
        });
    });
  }

  async close(): Promise<void> {
    this.#stop.abort();
    await this.#running;
  }

  [Symbol.asyncIterator](): AsyncIterator<ReceivedEvent<unknown>> {
    if (this.#isBeingRead)
      throw new TypeError('A subscription can be read only once. Subscribe again for another loop.');
    this.#isBeingRead = true;
    const events = this.#read();
    return {
      next: () => events.next(),
      // A generator would put this off until its next event, and would skip its `finally` if it had not started.
      return: () => this.close().then(() => events.return()),
    };
  }

  async *#read(): AsyncGenerator<ReceivedEvent<unknown>, void, undefined> {
    const { inbox, client, target } = this.#follower;
    const { signal } = this.#stop;
    const warnOfGap = (): void =>
      client.warn(`Events of ${quote(target.name)} may have been missed. Pass onGap to handle that.`);
    const { onCursor, onGap = warnOfGap } = this.#options;
    let stored = this.#options.cursor;
    try {
      while (!signal.aborted) {
        const step = inbox.take();
        if (!step) {
          // What arrived before the failure has been read by now.
          if (this.#failure) throw this.#failure.error;
          await inbox.arrival.sleep();
          continue;
        }
        const { event, cursor } = step;
        if (step.isGap) await onGap();
        if (event) {
          event.cursor = cursor;
          const checking = this.#check?.(event.data);
          const checked = checking && isPromise(checking) ? await checking : checking;
          if (checked?.issues) throw misfit(event, describeIssues(checked.issues));
          if (checked) event.data = checked.value as typeof event.data;
          yield event as ReceivedEvent;
        }
        this.cursor = cursor;
        if (onCursor && cursor !== null && cursor !== stored) await onCursor((stored = cursor));
      }
    } finally {
      await this.close();
    }
  }
}

function misfit(event: EventOccurrence, issues: string): LocalError {
  const message = `The event ${quote(event.eventId)} of ${quote(event.name)} does not fit its payload schema:\n${issues}`;
  return new LocalError('invalid-response', message, { cause: event });
}

/**
 * Subscribes to an event type, and resolves once the server has accepted. The subscription reconnects and resumes by
 * itself, and drops duplicates. Its loop ends when it or the client is closed, and throws if the server ends it.
 *
 * @param type The type's name, or its definition from `defineEvent`, which types and checks each event's data.
 * @throws A `NotFoundError`, a `ForbiddenError` or another `ProtocolError` if the server refuses, and else a `LocalError`.
 * @example
 * const incidents = await subscribe(client, incidentCreated, { severity: 'P1' });
 * for await (const { data } of incidents) console.log(data.id);
 */
export function subscribe<Type extends EventDefinition | string>(
  client: Client,
  type: Type,
  ...rest: Rest<ArgumentsOf<Type>>
): Promise<EventSubscription<DataOf<Type>>>;
export async function subscribe(
  client: Client,
  type: EventDefinition | string,
  args: unknown = {},
  options: SubscribeOptions = {},
): Promise<EventSubscription<unknown>> {
  const definition: EventDefinition = typeof type === 'string' ? { name: type } : type;
  const { name, payload } = definition;
  // Other SDKs take the request's params here. As a definition, they would subscribe with no filter.
  if ('arguments' in definition)
    throw new TypeError('The arguments come after the type, as in subscribe(client, name, args).');
  const path = findNonFinite(args);
  if (path) throw new TypeError(`${quote(path.join('.'))} is NaN or infinite, which JSON cannot carry.`);
  // Every request must name the same subscription, whatever the caller does to its object later.
  const target = { name, arguments: JSON.parse(JSON.stringify(args)) as Record<string, unknown> };
  const subscription = new Subscription(
    client,
    target,
    options,
    payload && (await compileCheck(client, name, payload)),
  );
  await subscription.open();
  return subscription;
}
