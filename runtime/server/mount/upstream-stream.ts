import {
  SubscriptionsAcknowledgedNotification,
  SubscriptionsListenRequest,
  type JSONRPCNotification,
  type SubscriptionFilter,
} from '../../../generated/index.js';
import { ignore } from '../../util/promises.js';
import { onAbort, reopenDelay, sleep, STABLE_STREAM_MS } from '../../util/waits.js';
import type { Context } from '../context.js';
import { isUnsupported } from './listings.js';
import { logFailure, type Upstream } from './upstream.js';

type Hear = (notification: JSONRPCNotification) => void;

/** A listen on a source, which is opened again whenever it ends, for as long as anyone hears it. */
class UpstreamStream {
  readonly hearers = new Set<Hear>();
  readonly stop = new AbortController();
  /** Resolves to what the source has accepted, or rejects if the first attempt has failed. */
  readonly opened: Promise<SubscriptionFilter>;
  /** Set once the source has said that it has nothing to tell. */
  isOver = false;

  constructor(upstream: Upstream, filter: SubscriptionFilter, ctx: Context) {
    this.opened = new Promise((resolve, reject) =>
      this.#keepOpen(upstream, filter, ctx, resolve, reject).catch(ignore),
    );
  }

  async #keepOpen(
    upstream: Upstream,
    notifications: SubscriptionFilter,
    ctx: Context,
    onOpen: (accepted: SubscriptionFilter) => void,
    onFailure: (error: unknown) => void,
  ): Promise<void> {
    const { signal } = this.stop;
    let isFailing = false;
    const hear: Hear = (notification) => {
      const { method, params } = notification;
      if (method === SubscriptionsAcknowledgedNotification.method) {
        const accepted = SubscriptionsAcknowledgedNotification.params.decode(params).notifications;
        this.isOver = !Object.values(accepted).flat().some(Boolean);
        isFailing = false;
        onOpen(accepted);
      }
      for (const hearer of this.hearers) hearer(notification);
    };
    const errand = { descriptor: SubscriptionsListenRequest, params: { notifications }, ctx, signal, hear };
    for (let attempt = 0; !this.isOver; attempt++) {
      const openedAt = Date.now();
      try {
        await upstream.link.send({ ...errand, trail: upstream.owner.front.trailOf(ctx) });
        onOpen({});
      } catch (error) {
        onFailure(error);
        this.isOver = isUnsupported(error);
        // An outage is logged once, however many attempts it takes.
        if (!isFailing && !signal.aborted) logFailure(upstream.owner, error, ctx);
        isFailing = true;
      }
      if (Date.now() - openedAt > STABLE_STREAM_MS) attempt = 0;
      if (!this.isOver) await sleep(reopenDelay(attempt), [signal]);
    }
  }
}

const sharedStreams = new WeakMap<Upstream, Map<string, UpstreamStream>>();

/**
 * Passes a source's notifications to `hear` until the listener leaves or the mount stops. Each acknowledgement is
 * among them, since one that comes late tells of a gap. Listeners for whom the source would do the same share one stream.
 *
 * @param mayShare Unset where the source begins a stream by telling how things stand.
 */
export function hearUpstream(
  upstream: Upstream,
  filter: SubscriptionFilter,
  ctx: Context,
  mayShare: boolean,
  hear: Hear,
): Promise<SubscriptionFilter> {
  const signals = [ctx.signal, upstream.owner.stopped];
  if (signals.some(({ aborted }) => aborted)) return Promise.resolve({});
  const { link } = upstream;
  // A server in this process runs each stream as its own listener.
  const isShared = mayShare && !link.knowsCaller;
  const streams = (isShared && sharedStreams.get(upstream)) || new Map<string, UpstreamStream>();
  if (isShared) sharedStreams.set(upstream, streams);
  const key = link.viewOf(ctx) + JSON.stringify(filter);
  const open = streams.get(key);
  const stream = open && !open.isOver ? open : new UpstreamStream(upstream, filter, ctx);
  streams.set(key, stream);
  stream.hearers.add(hear);
  const leave = (): void => {
    for (const release of releases) release();
    if (!stream.hearers.delete(hear) || stream.hearers.size > 0) return;
    if (streams.get(key) === stream) streams.delete(key);
    stream.stop.abort();
  };
  const releases = signals.map((signal) => onAbort(signal, leave));
  return stream.opened;
}
