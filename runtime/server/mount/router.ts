import { InternalError, InvalidParamsError, type ProtocolError } from '../../../generated/index.js';
import { ignore, isPromise, type MaybePromise } from '../../util/promises.js';
import { quote } from '../../util/text.js';
import type { Context } from '../context.js';
import { isVisible } from '../features/access.js';
import type { Registry } from '../features/registry.js';
import type { Source } from '../features/source.js';
import { claimOf, listsFor, type Target } from './claims.js';
import { callerView, isNamed, LISTS, Listings, type Item, type Kind, type Listing } from './listings.js';
import type { Mount } from './mount.js';
import type { Inside } from './server-link.js';
import type { Upstream } from './upstream.js';

/** A mount that may serve a request. */
export interface Candidate {
  readonly mount: Mount;
  readonly upstream: Upstream;
  /** The target's name at the source. */
  readonly name: string;
  /** How the source lists the target, where that was looked up. */
  readonly listed?: Item;
  /** Why its lists could not be read. What it listed last stands in for them. */
  readonly failure?: unknown;
}

/** The mounts that a request may be for. Several that all list its target are a clash. */
export type Routing = readonly Candidate[];

export const THE_FRONT = { label: 'server itself' };

export function clashOf({ kind, name }: Target, mounts: readonly { label: string }[]): ProtocolError {
  const owners = mounts.map(({ label }) => `the ${label}`).join(' and ');
  const remedy = isNamed(kind) ? 'another prefix, or a filter' : 'a filter';
  return new InternalError(`The ${kind} ${quote(name)} is offered by ${owners}. Give one of them ${remedy}.`);
}

/** Finds the mount that serves a tool, a prompt or a resource. The front keeps what it has itself. */
export class Router {
  readonly #mounts: readonly Mount[];
  readonly #registry: Registry;
  readonly #source: Source;
  readonly #maxUriLength: number;
  readonly #ofSource: Listings;

  constructor(mounts: readonly Mount[], { registry, config, changes }: Inside, source: Source) {
    this.#mounts = mounts;
    this.#registry = registry;
    this.#source = source;
    this.#maxUriLength = config.limits.maxUriLength;
    this.#ofSource = new Listings({ changes, viewOf: callerView }, (descriptor, cursor, ctx) =>
      source.lists(descriptor)
        ? source.list(descriptor, { _meta: ctx.meta, cursor }, ctx)
        : { [descriptor.items as string]: [] },
    );
  }

  /** @param method The request's method. What no mount lists goes to the front's own source of it, if there is one. */
  route(target: Target, method: string, ctx: Context): MaybePromise<Routing> {
    const mounts: Mount[] = [];
    let name = '';
    for (const each of this.#mounts) {
      const own = each.nameOf(target);
      if (own === undefined || !isVisible(each, ctx)) continue;
      mounts.push(each);
      name = own;
    }
    const mount = mounts[0];
    if (!mount) return [];
    if (target.name.length > this.#maxUriLength)
      throw new InvalidParamsError(
        `The name or URI is longer than ${this.#maxUriLength} characters (maxUriLength).`,
      );
    // A filter knows a resource only by what is listed.
    if (mounts.length > 1 || this.#source.handles(method) || (mount.filter && !isNamed(target.kind)))
      return this.#lookUp(mounts, target, method, ctx);
    const upstream = mount.upstreamFor(ctx);
    return isPromise(upstream)
      ? upstream.then((chosen) => this.#routeTo(mount, chosen, name, target, method, ctx))
      : this.#routeTo(mount, upstream, name, target, method, ctx);
  }

  /** Whether the front has registered the target, or its own source lists it. */
  async isOwn(target: Target, ctx: Context): Promise<boolean> {
    if (this.#registry.has(target.kind, target.name)) return true;
    const kinds = listsFor(target);
    if (!kinds.some((kind) => this.#source.lists(LISTS[kind].descriptor))) return false;
    // A caller may have the scopes for a mount, and not those for this list.
    const read = (kind: Kind): Promise<Listing> =>
      this.#ofSource.read(kind, ctx).catch(() => this.#ofSource.lastRead(kind, ctx));
    const listings = await Promise.all(kinds.map(read));
    return claimOf(target, listings, undefined) !== 'unlisted';
  }

  #routeTo(
    mount: Mount,
    upstream: Upstream | undefined,
    name: string,
    target: Target,
    method: string,
    ctx: Context,
  ): MaybePromise<Routing> {
    if (!upstream) return [];
    // The front checks the headers of a client's tool, and so needs its listing.
    if (target.kind !== 'tool' || upstream.link.knowsCaller) return [{ mount, upstream, name }];
    const listed = upstream.listings.known(target.kind, ctx)?.get(name);
    return listed ? [{ mount, upstream, name, listed }] : this.#lookUp([mount], target, method, ctx);
  }

  async #lookUp(mounts: Mount[], target: Target, method: string, ctx: Context): Promise<Routing> {
    if (await this.isOwn(target, ctx)) return [];
    const askAll = async (fresh: boolean): Promise<Routing> =>
      (await Promise.all(mounts.map((mount) => ask(mount, target, ctx, fresh)))).flat();
    let candidates = await askAll(false);
    // A source may have gained the target since it was last read.
    if (!candidates.some(({ listed }) => listed)) candidates = await askAll(true);
    if (candidates.some(({ listed }) => listed)) return candidates.filter(({ listed }) => listed);
    // A lone candidate gets the request, so that its own error comes back. Only a read is safe to try on several.
    const mayTry = candidates.length === 1 || target.kind === 'resource';
    return mayTry && !this.#source.handles(method) ? candidates : [];
  }
}

/** Returns the mount as a candidate, unless the caller has no source there, or its filter hides the target. */
async function ask(mount: Mount, target: Target, ctx: Context, fresh: boolean): Promise<Candidate[]> {
  const upstream = await mount.upstreamInTime(ctx).catch(ignore);
  if (!upstream) return [];
  const kinds = listsFor(target);
  let failure: unknown;
  const listings = await upstream
    .inTime(`find ${target.kind}`, ctx, () =>
      Promise.all(kinds.map((kind) => upstream.listings.read(kind, ctx, fresh))),
    )
    .catch((error: unknown): Listing[] => {
      failure = error;
      return kinds.map((kind) => upstream.listings.lastRead(kind, ctx));
    });
  const name = mount.nameOf(target) as string;
  const claim = claimOf({ kind: target.kind, name }, listings, mount.filter && mount.shows.bind(mount));
  return claim === 'hidden'
    ? []
    : [{ mount, upstream, name, failure, listed: claim === 'unlisted' ? undefined : claim }];
}
