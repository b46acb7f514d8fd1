import {
  EventNotification,
  EventsActiveNotification,
  EventsErrorNotification,
  EventsHeartbeatNotification,
  EventsTerminatedNotification,
  StreamEventsResult,
  type StreamEventsRequestParams,
} from '../../../../generated/extensions/events/index.js';
import { MetaKey } from '../../../index.js';
import { notifySerialized, publicError } from '../../../server/extension.js';
import type { Context } from '../../../server/index.js';
import { ignore } from '../../../util/promises.js';
import { afterDelay, backOff, onAbort, sleep, type Timer } from '../../../util/waits.js';
import { Alarm } from '../alarm.js';
import type { Batch } from './batch.js';
import { endsSubscription, Reader, type Service } from './reader.js';

const MIN_HEARTBEAT_MS = 1000;
const MAX_HEARTBEAT_MS = 30_000;
const MAX_BACK_OFF_MS = 30_000;

/** One stream. It reads the next batch only once its client has taken the last, so it holds no backlog of its own. */
class Stream {
  readonly #service: Service;
  readonly #reader: Reader;
  readonly #ctx: Context;
  readonly #heartbeatMs: number;
  readonly alarm = new Alarm();
  /** Every event up to here has been sent. The reader's own cursor moves before they are. */
  #cursor: string | undefined;
  #sentAt = 0;
  #heartbeat: Timer | undefined;

  constructor(service: Service, reader: Reader, ctx: Context, heartbeatMs = MAX_HEARTBEAT_MS) {
    this.#service = service;
    this.#reader = reader;
    this.#ctx = ctx;
    this.#heartbeatMs = Math.min(Math.max(heartbeatMs, MIN_HEARTBEAT_MS), MAX_HEARTBEAT_MS);
  }

  async run(): Promise<void> {
    const { signal } = this.#ctx;
    // A failure of the first read is the request's own.
    let batch: Batch | undefined = await this.#reader.read(this.#ctx);
    try {
      while (batch && !signal.aborted) {
        await this.#send(batch);
        if (!this.#heartbeat) this.#beat();
        // Even a backlog waits for a turn of the event loop, so that other requests are served meanwhile.
        if (batch.hasMore) await sleep(0);
        else await this.alarm.sleep(Math.min(batch.nextPollMs ?? Infinity, this.#reader.untilCheckMs));
        batch = await this.#next(signal);
      }
    } finally {
      clearTimeout(this.#heartbeat);
    }
  }

  /** Reads until that succeeds. Returns nothing once the subscription is over. */
  async #next(signal: AbortSignal): Promise<Batch | undefined> {
    for (let attempt = 0; !signal.aborted; attempt++) {
      try {
        return await this.#reader.read(this.#ctx);
      } catch (thrown) {
        if (signal.aborted) break;
        const error = publicError(thrown, this.#service);
        if (endsSubscription(error)) {
          await this.#ctx.notify(new EventsTerminatedNotification({ error: error.toJSON() }));
          break;
        }
        await this.#ctx.notify(new EventsErrorNotification({ error: error.toJSON() }));
        await sleep(backOff(attempt, 250, MAX_BACK_OFF_MS), [signal]).catch(ignore);
      }
    }
    return undefined;
  }

  #send({ from, events, cursor, truncated }: Batch): Promise<void> | undefined {
    const isActive = truncated || this.#cursor === undefined;
    this.#cursor = cursor;
    if (!isActive && events.length === 0) return undefined;
    this.#sentAt = performance.now();
    if (isActive)
      void this.#ctx.notify(
        new EventsActiveNotification({ cursor: from, truncated, heartbeatMs: this.#heartbeatMs }),
      );
    return notifySerialized(
      this.#ctx,
      EventNotification.method,
      events.map(({ members }) => members),
    );
  }

  /** It has a timer of its own, so that a slow source does not make the stream look dead. */
  #beat(): void {
    let leftMs = this.#sentAt + this.#heartbeatMs - performance.now();
    if (leftMs <= 1) {
      void this.#ctx.notify(new EventsHeartbeatNotification({ cursor: this.#cursor }));
      this.#sentAt = performance.now();
      leftMs = this.#heartbeatMs;
    }
    this.#heartbeat = afterDelay(leftMs, () => this.#beat());
  }
}

/** Serves a stream, until its client leaves, its subscription ends or the server shuts down. */
export async function push(
  service: Service,
  params: StreamEventsRequestParams,
  ctx: Context,
): Promise<StreamEventsResult> {
  const stream = new Stream(
    service,
    await Reader.open(service, params, 'push', ctx),
    ctx,
    params.heartbeatMs,
  );
  const releases = [
    service.types.wakeups.listen(params.name, stream.alarm.ring),
    onAbort(ctx.signal, stream.alarm.ring),
  ];
  try {
    await stream.run();
  } finally {
    for (const release of releases) release();
  }
  return new StreamEventsResult({ _meta: { [MetaKey.subscriptionId]: ctx.requestId } });
}
