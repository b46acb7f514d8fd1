import {
  LIST_CHANGED,
  ReadResourceRequest,
  ResourceUpdatedNotification,
  SubscriptionsAcknowledgedNotification,
  type SubscriptionFilter,
} from '../../../generated/index.js';
import type { FollowUps } from '../../protocol/extension.js';
import { ignore, runDetached } from '../../util/promises.js';
import { withTimeout } from '../../util/waits.js';
import { linkOf, type Context, type OutboundNotification } from '../context.js';
import { isVisible } from '../features/access.js';
import type { Round } from '../round.js';
import type { ListenGrant, ListKind } from '../subscriptions/hub.js';
import { resourceTopic } from '../subscriptions/resource-updates.js';
import type { FollowUpRelay } from './follow-ups.js';
import type { Mount } from './mount.js';
import type { Router } from './router.js';
import { hearUpstream } from './upstream-stream.js';
import { lacksScopes, tooSlow, untagged, type Upstream } from './upstream.js';

type Listenable = Required<FollowUps>;
/** The handles that a listener wants to hear of at one mount, by their extension and then by the source's id. */
type Handles = Map<Listenable, Map<string, string>>;

/** Takes what the mounted servers announce to one listen stream of the front. */
export class MountListener implements ListenGrant {
  /** Only handles are accepted here. The front has accepted the lists and the resources itself. */
  readonly accepted: Record<string, string[]> = {};
  readonly topics = [];
  readonly #filter: SubscriptionFilter;
  readonly #updates: ListenGrant | undefined;
  readonly #ctx: Context;
  readonly #router: Router;
  readonly #relay: FollowUpRelay;
  /** What arrives before the front has acknowledged its own stream. */
  readonly #early = new Map<string, OutboundNotification>();
  #send: ((topic: string, notification: OutboundNotification) => void) | undefined;

  /** @param updates The front's grant of resources. It decides which updates the listener may hear. */
  constructor(
    filter: SubscriptionFilter,
    updates: ListenGrant | undefined,
    ctx: Context,
    router: Router,
    relay: FollowUpRelay,
  ) {
    this.#filter = filter;
    this.#updates = updates;
    this.#ctx = ctx;
    this.#router = router;
    this.#relay = relay;
  }

  opened(send: (topic: string, notification: OutboundNotification) => void): void {
    this.#send = send;
    for (const [topic, notification] of this.#early) send(topic, notification);
    this.#early.clear();
  }

  /**
   * Listens on these mounts, and resolves once each has acknowledged, has failed or is late.
   * @throws If a mounted server wants more scopes, so that the client can ask its user for them.
   */
  async attach(mounts: readonly Mount[]): Promise<void> {
    const ctx = this.#ctx;
    const [uris, handles] = await Promise.all([this.#urisByMount(), this.#handlesByMount()]);
    const lists = Object.values(LIST_CHANGED).filter(({ filter }) => this.#filter[filter]);
    const listen = async (mount: Mount): Promise<void> => {
      const upstream = await mount.upstreamFor(ctx);
      if (!upstream) return;
      // Each is a stream of its own, so that one that is refused spares the rest, and more listeners can share it.
      const streams = [
        lists.length > 0 && this.#hearLists(upstream, lists),
        uris.has(mount) && this.#hearUpdates(upstream, uris.get(mount)?.sort() ?? []),
        ...Array.from(handles.get(mount) ?? [], ([followUps, ids]) =>
          this.#hearHandles(upstream, followUps, ids),
        ),
      ];
      const opened = Promise.all(streams.map((stream) => stream && stream.catch(throwIfLacksScopes)));
      opened.catch(ignore);
      await upstream.inTime('listen', ctx, () => opened);
    };
    const visible = mounts.filter((mount) => isVisible(mount, ctx));
    await Promise.all(
      visible.map((mount) =>
        withTimeout(listen(mount), mount.timeoutMs, tooSlow(mount)).catch(throwIfLacksScopes),
      ),
    );
  }

  /** @param hear Gets each notification, and `undefined` after a gap, in which anything may have changed. */
  #hear(
    upstream: Upstream,
    filter: SubscriptionFilter,
    hear: (notification: ReturnType<typeof untagged> | undefined) => void,
    mayShare = true,
  ): Promise<SubscriptionFilter> {
    return hearUpstream(upstream, filter, this.#ctx, mayShare, (notification) => {
      if (notification.method !== SubscriptionsAcknowledgedNotification.method) hear(untagged(notification));
      else if (this.#send) hear(undefined);
    });
  }

  #hearLists(upstream: Upstream, lists: (typeof LIST_CHANGED)[ListKind][]): Promise<unknown> {
    return this.#hear(upstream, Object.fromEntries(lists.map(({ filter }) => [filter, true])), (heard) => {
      for (const List of lists.filter(({ method }) => !heard || heard.method === method)) {
        upstream.listings.forget(List.invalidates);
        this.#tell(List.method, new List());
      }
    });
  }

  #hearUpdates(upstream: Upstream, uris: string[]): Promise<unknown> {
    return this.#hear(upstream, { resourceSubscriptions: uris }, (heard) => {
      if (heard && heard.method !== ResourceUpdatedNotification.method) return;
      for (const uri of uris) if (!heard || isPartOf(String(heard.params.uri), uri)) this.#tellUpdate(uri);
    });
  }

  /** @param handles The listener's handles, by the source's ids. */
  async #hearHandles(
    upstream: Upstream,
    { key, listen }: Listenable,
    handles: Map<string, string>,
  ): Promise<void> {
    const { filter, method } = listen;
    const hear = (heard: ReturnType<typeof untagged> | undefined): void => {
      const handle = heard?.method === method && handles.get(String(heard.params[key]));
      if (handle) this.#tell(`${method} ${handle}`, { method, params: { ...heard.params, [key]: handle } });
    };
    const accepted = await this.#hear(upstream, { [filter]: [...handles.keys()] }, hear, false);
    (this.accepted[filter] ??= []).push(
      ...[accepted[filter]].flat().flatMap((id) => handles.get(id as string) ?? []),
    );
  }

  #tell(topic: string, notification: OutboundNotification): void {
    if (this.#send) this.#send(topic, notification);
    else this.#early.set(topic, notification);
  }

  #tellUpdate(uri: string): void {
    const notification = new ResourceUpdatedNotification({ uri });
    runDetached(async () => {
      if ((await this.#updates?.mayHear?.(notification)) ?? true)
        this.#tell(resourceTopic(uri), notification);
    }, linkOf<Round>(this.#ctx).config.report);
  }

  /** A source hears only of the URIs that may be its own. */
  async #urisByMount(): Promise<Map<Mount, string[]>> {
    const byMount = new Map<Mount, string[]>();
    const route = async (name: string): Promise<void> => {
      const target = { kind: 'resource', name } as const;
      if (await this.#router.isOwn(target, this.#ctx)) return;
      for (const { mount } of await this.#router.route(target, ReadResourceRequest.method, this.#ctx))
        if (!byMount.get(mount)?.push(name)) byMount.set(mount, [name]);
    };
    await Promise.allSettled((this.#updates?.accepted.resourceSubscriptions ?? []).map(route));
    return byMount;
  }

  async #handlesByMount(): Promise<Map<Mount, Handles>> {
    const byMount = new Map<Mount, Handles>();
    for (const extension of this.#relay.extensions) {
      const followUps = extension.followUps as Listenable;
      const wanted = extension.followUps.listen && this.#filter[followUps.listen.filter];
      if (!Array.isArray(wanted)) continue;
      this.#ctx.requireCapabilities({ extensions: { [extension.id]: {} } });
      for (const handle of wanted.map(String)) {
        const followed = await this.#relay.follow(handle, this.#ctx);
        if (!followed) continue;
        const handles: Handles = byMount.get(followed.mount) ?? new Map();
        handles.set(followUps, (handles.get(followUps) ?? new Map()).set(followed.id, handle));
        byMount.set(followed.mount, handles);
      }
    }
    return byMount;
  }
}

function throwIfLacksScopes(error: unknown): void {
  if (lacksScopes(error)) throw error;
}

/** An update may name a part of the resource that was subscribed to. */
function isPartOf(updated: string, uri: string): boolean {
  return (
    updated === uri ||
    (updated.startsWith(uri) && /[/?#]/.test(updated.slice(uri.length - 1, uri.length + 1)))
  );
}
