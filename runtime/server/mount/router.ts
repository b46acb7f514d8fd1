import { InternalError, InvalidParamsError, type ProtocolError } from '../../../generated/index.js';
import { andThen, type MaybePromise } from '../../util/promises.js';
import { quote } from '../../util/text.js';
import type { Context } from '../context.js';
import { isVisible } from '../features/access.js';
import type { Source } from '../features/source.js';
import { allOf, claimOf, listsFor, type Claim, type Target } from './claims.js';
import { LISTS, Listings, type Item, type Listing } from './listings.js';
import type { Mount } from './mount.js';
import type { Upstream } from './upstream.js';

/** A mount that may serve a request. */
export interface Candidate {
  readonly mount: Mount;
  readonly upstream: Upstream;
  /** The target's name at the source. */
  readonly name: string;
  /** How the source lists the target, where that was looked up. */
  readonly listed?: Item;
}

/** The mounts that a request may be for. Several that all list its target are a clash. */
export type Routing = readonly Candidate[];

type Answer = Candidate & { readonly claim: Claim; readonly isDown?: boolean };

export const THE_FRONT = { label: 'server itself' };

export function clashOf({ kind, name }: Target, mounts: readonly { label: string }[]): ProtocolError {
  const owners = mounts.map(({ label }) => `the ${label}`).join(' and ');
  const remedy = kind === 'tool' || kind === 'prompt' ? 'another prefix, or a filter' : 'a filter';
  return new InternalError(`The ${kind} ${quote(name)} is offered by ${owners}. Give one of them ${remedy}.`);
}

function nameAt(mount: Mount, { kind, name }: Target): string | undefined {
  if (kind !== 'tool' && kind !== 'prompt') return name;
  return name.startsWith(mount.prefix) ? name.slice(mount.prefix.length) : undefined;
}

/** Finds the mount that serves a tool, a prompt or a resource. The server's own source keeps what it lists. */
export class Router {
  readonly #mounts: readonly Mount[];
  readonly #source: Source;
  readonly #maxUriLength: number;
  readonly #own: Listings;

  constructor(mounts: readonly Mount[], source: Source, maxUriLength: number, changes: () => number) {
    this.#mounts = mounts;
    this.#source = source;
    this.#maxUriLength = maxUriLength;
    this.#own = new Listings({
      get version() {
        return changes();
      },
      viewOf: ({ auth }) => JSON.stringify([auth?.id]),
      page: async (descriptor, cursor, ctx) =>
        source.lists(descriptor)
          ? source.list(descriptor, { _meta: ctx.meta, cursor }, ctx)
          : { [descriptor.items as string]: [] },
    });
  }

  /** @param method The request's method. What no mount lists goes to the server's own source of it, if there is one. */
  route(target: Target, method: string, ctx: Context): MaybePromise<Routing> {
    const mounts = this.#mounts.filter(
      (mount) => nameAt(mount, target) !== undefined && isVisible(mount, ctx),
    );
    const [only] = mounts;
    if (!only) return [];
    if (target.name.length > this.#maxUriLength)
      throw new InvalidParamsError(
        `The name or URI is longer than ${this.#maxUriLength} characters (maxUriLength).`,
      );
    if (mounts.length > 1 || this.#source.handles(method))
      return this.#routeAmong(mounts, target, method, ctx);
    return andThen(only.upstreamFor(ctx), (upstream) =>
      upstream ? this.#routeTo(only, upstream, target, ctx) : [],
    );
  }

  /** Whether the server's own source lists the target. */
  async isOwn(target: Target, ctx: Context): Promise<boolean> {
    const kinds = listsFor(target);
    if (!kinds.some((kind) => this.#source.lists(LISTS[kind].descriptor))) return false;
    const listings = await Promise.all(kinds.map(async (kind) => this.#own.read(kind, ctx)));
    return claimOf(target, listings, undefined) !== 'unlisted';
  }

  /** With one candidate, a request goes there even if it is not listed, so that the source's own error comes back. */
  #routeTo(mount: Mount, upstream: Upstream, target: Target, ctx: Context): MaybePromise<Routing> {
    const { kind } = target;
    const name = nameAt(mount, target) as string;
    const isNamed = kind === 'tool' || kind === 'prompt';
    if (isNamed && !mount.shows(kind, name)) return [];
    // The front checks the headers of a client's tool. A filter knows a resource only by what is listed.
    if (isNamed ? kind === 'prompt' || upstream.link.knowsCaller : !mount.filter)
      return [{ mount, upstream, name }];
    const ask = (fresh: boolean): MaybePromise<Routing> => {
      const asked = this.#ask(mount, upstream, target, ctx, fresh);
      const routed = andThen(asked, (answer) => {
        if (answer.claim === 'unlisted' && !fresh && answer === asked) return ask(true);
        return answer.claim === 'hidden' ? [] : [answer];
      });
      return asked instanceof Promise
        ? Promise.resolve(routed).catch((error: unknown) => Promise.reject(upstream.explain(error, ctx)))
        : routed;
    };
    return ask(false);
  }

  async #routeAmong(mounts: Mount[], target: Target, method: string, ctx: Context): Promise<Routing> {
    if (await this.isOwn(target, ctx)) return [];
    let answers: Answer[] = [];
    // A source may have gained the target since it was last read.
    for (const fresh of [false, true]) {
      answers = (await Promise.all(mounts.map((mount) => this.#askInTime(mount, target, ctx, fresh)))).flat();
      const listing = answers.filter(({ listed }) => listed);
      if (listing.length > 0) return listing;
    }
    if (this.#source.handles(method)) return [];
    const open = answers.filter(({ claim }) => claim === 'unlisted');
    // Only a read is safe to try on several, and a source that is down would hold the others up.
    if (open.length > 1) return target.kind === 'resource' ? open.filter(({ isDown }) => !isDown) : [];
    return open[0] ? this.#routeTo(open[0].mount, open[0].upstream, target, ctx) : [];
  }

  /** A source that is down or late answers with what it last listed. */
  async #askInTime(mount: Mount, target: Target, ctx: Context, fresh: boolean): Promise<Answer[]> {
    let upstream = mount.fixed;
    const answer = await mount
      .inTime(`find ${target.kind}`, ctx, (chosen) =>
        this.#ask(mount, (upstream = chosen), target, ctx, fresh),
      )
      .catch(() => undefined);
    if (answer || !upstream) return answer ? [answer] : [];
    const { listings } = upstream;
    const last = listsFor(target).map((kind) => listings.lastRead(kind, ctx) ?? new Map<string, Item>());
    return [{ ...answerOf(mount, upstream, target, last), isDown: true }];
  }

  #ask(mount: Mount, upstream: Upstream, target: Target, ctx: Context, fresh: boolean): MaybePromise<Answer> {
    const listings = allOf(listsFor(target).map((kind) => upstream.listings.read(kind, ctx, fresh)));
    return andThen(listings, (read) => answerOf(mount, upstream, target, read));
  }
}

function answerOf(mount: Mount, upstream: Upstream, target: Target, listings: readonly Listing[]): Answer {
  const name = nameAt(mount, target) as string;
  const shows = mount.filter && mount.shows.bind(mount);
  const claim = claimOf({ kind: target.kind, name }, listings, shows);
  return { mount, upstream, name, claim, listed: typeof claim === 'string' ? undefined : claim };
}
