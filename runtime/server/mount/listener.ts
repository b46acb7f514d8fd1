import {
  LIST_CHANGED,
  ReadResourceRequest,
  ResourceUpdatedNotification,
  SubscriptionsAcknowledgedNotification,
  type JSONRPCNotification,
  type SubscriptionFilter,
} from '../../../generated/index.js';
import { ignore, runDetached } from '../../util/promises.js';
import { linkOf, type Context, type OutboundNotification } from '../context.js';
import { isVisible } from '../features/access.js';
import type { Round } from '../round.js';
import type { ListenGrant } from '../subscriptions/hub.js';
import { resourceTopic } from '../subscriptions/resource-updates.js';
import type { FollowUpRelay } from './follow-ups.js';
import type { Mount } from './mount.js';
import type { Router } from './router.js';
import { hearUpstream } from './upstream-stream.js';
import { untagged } from './upstream.js';

/** The handles that a listener wants to hear of at one mount, by the member of the filter and the source's id. */
type Handles = Map<string, Map<string, string>>;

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

  /** Listens on these mounts, and resolves once each has acknowledged, has failed or is late. */
  async attach(mounts: readonly Mount[]): Promise<void> {
    const ctx = this.#ctx;
    const [uris, handles] = await Promise.all([this.#urisByMount(), this.#handlesByMount()]);
    const listen = async (mount: Mount): Promise<void> => {
      const opening = this.#listen(mount, uris.get(mount) ?? [], handles.get(mount) ?? new Map());
      opening.catch(ignore);
      await mount.inTime('listen', ctx, () => opening);
    };
    await Promise.allSettled(mounts.filter((mount) => isVisible(mount, ctx)).map(listen));
  }

  async #listen(mount: Mount, uris: string[], handles: Handles): Promise<void> {
    const ctx = this.#ctx;
    const lists = Object.values(LIST_CHANGED).filter(({ filter }) => this.#filter[filter]);
    const filter = Object.fromEntries([
      ...lists.map((list) => [list.filter, true]),
      ...Array.from(handles, ([member, ids]) => [member, [...ids.keys()]]),
    ]) as SubscriptionFilter;
    if (uris.length > 0) filter.resourceSubscriptions = uris;
    const upstream = Object.keys(filter).length > 0 && (await mount.upstreamFor(ctx));
    if (!upstream) return;

    const hear = (notification: JSONRPCNotification): void => {
      const { method, params } = untagged(notification);
      // After a gap, anything may have changed.
      const isGap = method === SubscriptionsAcknowledgedNotification.method && this.#send !== undefined;
      for (const List of lists.filter((list) => isGap || list.method === method)) {
        upstream.listings.forget();
        this.#tell(List.method, new List());
      }
      const updated = method === ResourceUpdatedNotification.method ? String(params.uri) : undefined;
      for (const uri of uris) if (isGap || isPartOf(updated, uri)) this.#tellUpdate(uri);
      for (const { followUps } of this.#relay.extensions) {
        const { key, listen } = followUps;
        const handle = listen?.method === method && handles.get(listen.filter)?.get(String(params[key]));
        if (handle) this.#tell(`${method} ${handle}`, { method, params: { ...params, [key]: handle } });
      }
    };
    const signals = [ctx.signal, mount.removed];
    const accepted = await hearUpstream(upstream, filter, ctx, {
      hear,
      signals,
      mayShare: handles.size === 0,
    });
    for (const [member, ids] of handles) {
      const taken = [accepted[member]].flat().flatMap((id) => ids.get(id as string) ?? []);
      (this.accepted[member] ??= []).push(...taken);
    }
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
    const route = async (uri: string): Promise<void> => {
      const routing = await this.#router.route(
        { kind: 'resource', name: uri },
        ReadResourceRequest.method,
        this.#ctx,
      );
      for (const { mount } of routing) byMount.set(mount, [...(byMount.get(mount) ?? []), uri].sort());
    };
    await Promise.allSettled((this.#updates?.accepted.resourceSubscriptions ?? []).map(route));
    return byMount;
  }

  async #handlesByMount(): Promise<Map<Mount, Handles>> {
    const byMount = new Map<Mount, Handles>();
    for (const { id: extension, followUps } of this.#relay.extensions) {
      const member = followUps.listen?.filter;
      const wanted = member && this.#filter[member];
      if (!member || !Array.isArray(wanted)) continue;
      this.#ctx.requireCapabilities({ extensions: { [extension]: {} } });
      for (const handle of wanted.map(String)) {
        const followed = await this.#relay.follow(handle, this.#ctx);
        if (!followed) continue;
        const handles: Handles = byMount.get(followed.mount) ?? new Map();
        byMount.set(
          followed.mount,
          handles.set(member, (handles.get(member) ?? new Map()).set(followed.id, handle)),
        );
      }
    }
    return byMount;
  }
}

/** An update may name a part of the resource that was subscribed to. */
function isPartOf(updated: string | undefined, uri: string): boolean {
  return (
    updated === uri ||
    (updated?.startsWith(uri) === true && /[/?#]/.test(updated.slice(uri.length - 1, uri.length + 1)))
  );
}
