import {
  EventNotification,
  EventsActiveNotification,
  EventsErrorNotification,
  EventsHeartbeatNotification,
  EventsTerminatedNotification,
  StreamEventsRequest,
} from '../../../../generated/extensions/events/index.js';
import { decodeReceived, receivedError } from '../../../client/extension.js';
import { LocalError, type JSONRPCNotification } from '../../../index.js';
import { printable, quote } from '../../../util/text.js';
import { MAX_DELAY_MS, onAbort, untilAborted } from '../../../util/waits.js';
import type { Session } from './session.js';

/** What the protocol recommends, for a server that names no interval. */
const DEFAULT_HEARTBEAT_MS = 30_000;
const MIN_HEARTBEAT_MS = 100;
/** After this many intervals without a message, a stream counts as dead. */
const MAX_SILENT_BEATS = 3;

/** One stream. It is closed when the reader falls behind, since the server then keeps the events in its place. */
class Stream {
  readonly #session: Session;
  readonly #stop = new AbortController();
  #watchdog: ReturnType<typeof setInterval> | undefined;
  #silentBeats = 0;
  #isPaused = false;

  constructor(session: Session) {
    this.#session = session;
  }

  /** Returns if the stream was closed for the reader's sake. Any other end is an error. */
  async read(): Promise<void> {
    const { client, signal, target, options } = this.#session;
    const { signal: stopped } = this.#stop;
    const release = onAbort(signal, () => this.#stop.abort(signal.reason));
    try {
      signal.throwIfAborted();
      await client.request(
        StreamEventsRequest,
        { ...target, ...this.#session.resumption() },
        {
          ...options,
          signal: stopped,
          // The overall timeout holds only until the first notification. From then on the heartbeat decides.
          timeoutMs: client.limits.idleTimeoutMs,
          idleTimeoutMs: Infinity,
          onNotification: (notification) => this.#receive(notification),
        },
      );
      throw new LocalError('lost-stream', 'The server ended the stream of events.');
    } catch (error) {
      if (!this.#isPaused) throw stopped.aborted ? stopped.reason : error;
    } finally {
      release();
      clearInterval(this.#watchdog);
    }
  }

  #receive({ method, params }: JSONRPCNotification): void {
    const { client, inbox, target } = this.#session;
    this.#silentBeats = 0;
    if (method === EventNotification.method) {
      const event = decodeReceived(EventNotification.params, params, 'event');
      inbox.addEvent(event, event.cursor);
      if (!inbox.isFull) return;
      this.#isPaused = true;
      this.#stop.abort();
    } else if (method === EventsActiveNotification.method) {
      const { cursor, truncated, heartbeatMs } = decodeReceived(
        EventsActiveNotification.params,
        params,
        'confirmation',
      );
      // A stream that starts again with no cursor has missed what happened in between.
      if (!this.#watchdog && this.#session.wasAccepted && inbox.cursor === null) inbox.addGap(cursor);
      else inbox.advance(cursor, truncated);
      this.#watch(heartbeatMs);
      this.#session.accepted();
    } else if (method === EventsHeartbeatNotification.method) {
      inbox.advance(decodeReceived(EventsHeartbeatNotification.params, params ?? {}, 'heartbeat').cursor);
    } else if (method === EventsErrorNotification.method) {
      const { error } = decodeReceived(EventsErrorNotification.params, params, 'error');
      client.warn(
        `The server has trouble with the events of ${quote(target.name)}, and goes on. ${printable(error.message)}`,
      );
    } else if (method === EventsTerminatedNotification.method) {
      throw receivedError(decodeReceived(EventsTerminatedNotification.params, params, 'termination').error);
    }
  }

  #watch(heartbeatMs = DEFAULT_HEARTBEAT_MS): void {
    clearInterval(this.#watchdog);
    // The first tick after a message may come at once, so it does not count.
    const onBeat = (): void => {
      if (this.#silentBeats++ === MAX_SILENT_BEATS)
        this.#stop.abort(new LocalError('timeout', `The server missed ${MAX_SILENT_BEATS} heartbeats.`));
    };
    this.#watchdog = setInterval(onBeat, Math.min(Math.max(heartbeatMs, MIN_HEARTBEAT_MS), MAX_DELAY_MS));
  }
}

/** Streams for as long as that succeeds. */
export async function push(session: Session): Promise<void> {
  for (;;) {
    await untilAborted([session.signal], () => session.inbox.whenRoom());
    await new Stream(session).read();
  }
}
