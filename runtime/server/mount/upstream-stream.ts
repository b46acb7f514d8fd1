import {
  ErrorCode,
  ProtocolError,
  SubscriptionsAcknowledgedNotification,
  SubscriptionsListenRequest,
  type JSONRPCNotification,
  type SubscriptionFilter,
} from '../../../generated/index.js';
import { RefusalCode } from '../../protocol/errors.js';
import { ignore } from '../../util/promises.js';
import { backOff, onAbort, sleep } from '../../util/waits.js';
import type { Context } from '../context.js';
import type { Upstream } from './upstream.js';

type Hear = (notification: JSONRPCNotification) => void;

/** A stream that lasted this long starts the back-off afresh. */
const STABLE_MS = 10_000;
const MAX_BACK_OFF_MS = 30_000;
const MAY_PASS: readonly number[] = [
  ErrorCode.InternalError,
  RefusalCode.Unavailable,
  RefusalCode.RateLimited,
];

/** A listen on a source, which is opened again whenever it ends, for as long as anyone hears it. */
class UpstreamStream {
  readonly hearers = new Set<Hear>();
  readonly stop = new AbortController();
  /** Resolves to what the source has accepted, or to nothing if the first attempt has failed. */
  readonly opened: Promise<SubscriptionFilter>;

  constructor(upstream: Upstream, filter: SubscriptionFilter, ctx: Context) {
    this.opened = new Promise((resolve) => this.#keepOpen(upstream, filter, ctx, resolve).catch(ignore));
  }

  async #keepOpen(
    { link, owner }: Upstream,
    notifications: SubscriptionFilter,
    ctx: Context,
    onOpen: (accepted: SubscriptionFilter) => void,
  ): Promise<void> {
    const { signal } = this.stop;
    let hasNothing = false;
    const hear: Hear = (notification) => {
      const { method, params } = notification;
      if (method === SubscriptionsAcknowledgedNotification.method) {
        const accepted = SubscriptionsAcknowledgedNotification.params.decode(params).notifications;
        hasNothing = Object.values(accepted)
          .flat()
          .every((wanted) => !wanted);
        onOpen(accepted);
      }
      for (const hearer of this.hearers) hearer(notification);
    };
    const errand = { descriptor: SubscriptionsListenRequest, params: { notifications }, ctx, signal, hear };
    for (let attempt = 0; !hasNothing; attempt++) {
      const openedAt = Date.now();
      try {
        await link.send({ ...errand, trail: owner.trailOf(ctx) });
      } catch (error) {
        hasNothing = error instanceof ProtocolError && !MAY_PASS.includes(error.code);
      }
      onOpen({});
      if (Date.now() - openedAt > STABLE_MS) attempt = 0;
      if (!hasNothing) await sleep(backOff(attempt, 100, MAX_BACK_OFF_MS), [signal]);
    }
  }
}

const sharedStreams = new WeakMap<Upstream, Map<string, UpstreamStream>>();

/**
 * Passes a source's notifications to `hear` until one of the signals aborts. Each acknowledgement is among them, since
 * one that comes late tells of a gap. Listeners for whom the source would do the same share one stream.
 *
 * @param mayShare Unset where the source begins a stream by telling how things stand.
 */
export function hearUpstream(
  upstream: Upstream,
  filter: SubscriptionFilter,
  ctx: Context,
  { hear, signals, mayShare }: { hear: Hear; signals: AbortSignal[]; mayShare: boolean },
): Promise<SubscriptionFilter> {
  if (signals.some(({ aborted }) => aborted)) return Promise.resolve({});
  const { link } = upstream;
  const streams =
    (mayShare && !link.knowsCaller && sharedStreams.get(upstream)) || new Map<string, UpstreamStream>();
  if (mayShare) sharedStreams.set(upstream, streams);
  const key = link.viewOf(ctx) + JSON.stringify(filter);
  const stream = streams.get(key) ?? new UpstreamStream(upstream, filter, ctx);
  streams.set(key, stream);
  stream.hearers.add(hear);
  const leave = (): void => {
    for (const release of releases) release();
    if (!stream.hearers.delete(hear) || stream.hearers.size > 0) return;
    streams.delete(key);
    stream.stop.abort();
  };
  const releases = signals.map((signal) => onAbort(signal, leave));
  return stream.opened;
}
