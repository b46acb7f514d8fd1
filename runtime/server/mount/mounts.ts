import {
  CallToolRequest,
  CompleteRequest,
  DiscoverRequest,
  GetPromptRequest,
  InternalError,
  ReadResourceRequest,
  type DiscoverResult,
  type PaginatedRequestParams,
  type Result,
  type SubscriptionFilter,
} from '../../../generated/index.js';
import type { ExtensionIdentity } from '../../protocol/extension.js';
import { andThen, type MaybePromise } from '../../util/promises.js';
import { onAbort } from '../../util/waits.js';
import { linkOf, type Context } from '../context.js';
import { isVisible } from '../features/access.js';
import type { Catalog } from '../features/catalog.js';
import type { Finders, ListDescriptor, Provider } from '../features/provider.js';
import type { Source } from '../features/source.js';
import type { Round } from '../round.js';
import type { ListenGrant } from '../subscriptions/hub.js';
import type { Target } from './claims.js';
import { passesThrough } from './client-link.js';
import * as entries from './entries.js';
import { FollowUpRelay, type FollowUpFront } from './follow-ups.js';
import { TRAIL_KEY } from './link.js';
import { MountListener } from './listener.js';
import { keyOf, KINDS, LISTS, type Item, type Kind } from './listings.js';
import { Mount, type MountFront, type MountSource } from './mount.js';
import type { MountOptions } from './options.js';
import { mountedPage, type ListFront } from './pages.js';
import { PlainTools } from './plain-tools.js';
import { clashOf, Router, THE_FRONT, type Candidate } from './router.js';
import type { Inside } from './server-link.js';
import { logFailure } from './upstream.js';

/** What the mounts need of the server that they are on. */
export interface Front
  extends
    Omit<FollowUpFront, 'mounts'>,
    Pick<MountFront, 'config' | 'hasExtension'>,
    Pick<ListFront, 'listChanged'>,
    Pick<entries.ToolFront, 'extensions'> {
  readonly source: Source;
  readonly inside: Inside;
}

/** Each front adds this many characters to a request's trail. */
const MARK_LENGTH = 8;
const MAX_FRONTS = 16;

function reaches(from: Inside, to: Inside): boolean {
  return from === to || from.mounted().some((next) => reaches(next, to));
}

/** The provider of everything that `server.mount` has added. */
export class Mounts implements Provider {
  readonly id = 'm';
  readonly joinsPage = true;
  readonly relay: FollowUpRelay;
  readonly #all: Mount[] = [];
  readonly #front: Front;
  readonly #toolFront: entries.ToolFront;
  readonly #router: Router;
  readonly #listeners = new Set<MountListener>();
  readonly #plainTools = new PlainTools();
  #added = 0;
  #mark: string | undefined;

  readonly find: Finders = {
    tool: (name, ctx) => {
      // The front's own source may come to list the name at any time.
      const kept = this.#front.source.handles(CallToolRequest.method)
        ? undefined
        : this.#plainTools.get(name);
      return kept ?? this.#findTool(name, ctx);
    },
    prompt: (name, ctx) => this.#find({ kind: 'prompt', name }, GetPromptRequest, ctx, entries.mountedPrompt),
    resource: (name, ctx) => {
      const target = { kind: 'resource', name } as const;
      return andThen(this.#route(target, ReadResourceRequest, ctx), (routing) =>
        routing.length > 1 && !routing[0]?.listed
          ? entries.unlistedResource(target, routing)
          : entries.entryOf(target, routing, entries.mountedResource),
      );
    },
    completer: (ref, ctx) => {
      const target: Target =
        ref.type === 'ref/prompt' ? { kind: 'prompt', name: ref.name } : { kind: 'template', name: ref.uri };
      return this.#find(target, CompleteRequest, ctx, entries.mountedCompleter);
    },
  };

  constructor(front: Front) {
    const { config, source, inside, extensions } = front;
    this.#front = front;
    this.#toolFront = { ...config, extensions };
    this.#router = new Router(this.#all, inside, source);
    this.relay = new FollowUpRelay({ ...front, mounts: this.#all });
  }

  get size(): number {
    return this.#all.length;
  }

  /** The servers in this process that are mounted for every caller. */
  get insides(): Inside[] {
    return this.#all.flatMap(({ inside }) => inside ?? []);
  }

  /** Adds a mount, and returns the function that removes it again. */
  add(source: MountSource, options: MountOptions, isServing: boolean): () => void {
    const { config, inside } = this.#front;
    const mount = new Mount(source, options, this.#added + 1, {
      ...this.#front,
      trailOf: (ctx) => this.#trailOf(ctx),
      passOn: (result, upstream, ctx) => this.relay.passOn(result, upstream, ctx),
    });
    if (this.#all.some(({ id }) => id === mount.id)) throw new TypeError('Another mount has its prefix.');
    if (mount.inside && reaches(mount.inside, inside)) throw new TypeError('A server cannot mount itself.');
    if (isServing) this.#start(mount);
    this.#added++;
    this.#all.push(mount);
    this.#plainTools.clear();
    this.adopt([...inside.extensions(), ...(mount.fixed?.link.extensions ?? [])]);
    for (const listener of this.#listeners) listener.attach([mount]).catch(config.report);
    return () => {
      if (!this.#all.includes(mount)) return;
      this.#all.splice(this.#all.indexOf(mount), 1);
      this.#plainTools.clear();
      mount.stop().catch(config.report);
    };
  }

  /** Passes on the follow-ups of these extensions, once there is a mount. */
  adopt(extensions: readonly ExtensionIdentity[]): void {
    if (this.size > 0) this.relay.adopt(extensions);
  }

  lists(): boolean {
    return this.size > 0;
  }

  list(descriptor: ListDescriptor, params: PaginatedRequestParams, ctx: Context): Promise<Result> {
    const { config, listChanged } = this.#front;
    this.#trailOf(ctx);
    const kind = KINDS.find((each) => LISTS[each].descriptor === descriptor) as Kind;
    const isOwn = (target: Target): Promise<boolean> => this.#router.isOwn(target, ctx);
    return mountedPage(kind, params, { ...config, mounts: this.#all, isOwn, listChanged }, ctx);
  }

  /** Adds each source's instructions to the front's discovery, with the extensions that pass through as they are. */
  async discover(own: () => DiscoverResult, ctx: Context): Promise<DiscoverResult> {
    this.#trailOf(ctx);
    const mounts = this.#all.filter((mount) => isVisible(mount, ctx));
    const read = async (mount: Mount): Promise<Result> => {
      const upstream = await mount.upstreamInTime(ctx);
      this.adopt(upstream?.link.extensions ?? []);
      return (
        upstream?.inTime(DiscoverRequest.method, ctx, () => upstream.read(DiscoverRequest, {}, ctx)) ?? {}
      );
    };
    const theirs = await Promise.all(
      mounts.map((mount) => read(mount).catch((error: unknown) => logFailure(mount, error, ctx))),
    );
    const discovery = own();
    const texts = [discovery.instructions];
    for (const [at, { prefix }] of mounts.entries()) {
      const { instructions, capabilities } = (theirs[at] ?? {}) as Partial<DiscoverResult>;
      const heading = prefix && `For the tools and prompts whose names begin with "${prefix}":\n`;
      if (instructions) texts.push(heading + instructions);
      for (const [id, settings] of Object.entries(capabilities?.extensions ?? {}))
        if (passesThrough(id)) (discovery.capabilities.extensions ??= {})[id] ??= settings;
    }
    const instructions = texts.filter(Boolean).join('\n\n') || undefined;
    const ttlMs = theirs.every(Boolean) ? discovery.ttlMs : 0;
    return { ...discovery, instructions, ttlMs, cacheScope: 'private' };
  }

  /** Returns the grant that brings a listener what the mounted servers announce, those that are mounted later too. */
  async listen(
    filter: SubscriptionFilter,
    updates: ListenGrant | undefined,
    ctx: Context,
  ): Promise<ListenGrant> {
    if (this.size > 0) this.#trailOf(ctx);
    const listener = new MountListener(filter, updates, ctx, this.#router, this.relay);
    if (ctx.signal.aborted) return listener;
    this.#listeners.add(listener);
    onAbort(ctx.signal, () => this.#listeners.delete(listener));
    if (this.size > 0) await listener.attach([...this.#all]);
    return listener;
  }

  nameOfScoped(): string | undefined {
    const names = this.#all.map(({ id, scopes, inside }) => (scopes?.length ? id : inside?.nameOfScoped()));
    return names.find((name) => name !== undefined);
  }

  start(): void {
    for (const mount of this.#all) this.#start(mount);
  }

  async stop(): Promise<void> {
    await Promise.all(this.#all.map((mount) => mount.stop().catch(this.#front.config.report)));
  }

  /** What a server in this process has registered is known, so a clash with the front's own stops the start-up. */
  #start(mount: Mount): void {
    for (const [kind, catalog] of Object.entries(mount.inside?.registry.byKind ?? {}) as [Kind, Catalog][]) {
      for (const { listing } of catalog.entries()) {
        const name = keyOf(kind, mount.renamed(kind, listing as Item));
        if (
          this.#front.inside.registry.has(kind, name) &&
          mount.shows(kind, (listing as Item)[LISTS[kind].key] as string)
        )
          throw new TypeError(clashOf({ kind, name }, [mount, THE_FRONT]).message);
      }
    }
    mount.start();
  }

  #findTool(name: string, ctx: Context): ReturnType<Finders['tool']> {
    return this.#find({ kind: 'tool', name }, CallToolRequest, ctx, (to) => {
      const entry = entries.mountedTool(to, this.#toolFront);
      this.#plainTools.offer(name, to, entry, this.#all);
      return entry;
    });
  }

  #route(target: Target, { method }: { method: string }, ctx: Context): ReturnType<Router['route']> {
    if (this.size === 0) return [];
    this.#trailOf(ctx);
    return this.#router.route(target, method, ctx);
  }

  #find<Entry>(
    target: Target,
    request: { method: string },
    ctx: Context,
    build: (candidate: Candidate) => Entry,
  ): MaybePromise<ReturnType<typeof entries.entryOf<Entry>>> {
    return andThen(this.#route(target, request, ctx), (routing) => entries.entryOf(target, routing, build));
  }

  /** Returns the marks of the fronts that a request has passed, with this one's. It throws if the request has come round. */
  #trailOf(ctx: Context): string {
    const given = linkOf<Round>(ctx).inherited?.trail ?? ctx.meta[TRAIL_KEY];
    const mark = (this.#mark ??= crypto.randomUUID().slice(0, MARK_LENGTH));
    if (typeof given !== 'string') return mark;
    if (!given.includes(mark) && given.length < MAX_FRONTS * MARK_LENGTH) return given + mark;
    throw new InternalError(`This server mounts itself, or its mounts nest more than ${MAX_FRONTS} deep.`);
  }
}
