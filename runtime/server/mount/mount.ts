import { readLimits } from '../../util/limits.js';
import { andThen, isPromise, type MaybePromise } from '../../util/promises.js';
import { withTimeout } from '../../util/waits.js';
import type { Context } from '../context.js';
import { checkScopeNames, type Access } from '../features/access.js';
import type { ServerConfig } from '../options.js';
import type { Target } from './claims.js';
import { ClientLink } from './client-link.js';
import { isNamed, type Item, type Kind } from './listings.js';
import type { MountableClient, MountOptions, SourceOf } from './options.js';
import { INSIDE, ServerLink, type Inside } from './server-link.js';
import { tooSlow, Upstream, type UpstreamOwner } from './upstream.js';

export type MountSource = SourceOf<{ readonly [INSIDE]: Inside }>;
type Chosen = Exclude<MountSource, (ctx: Context) => unknown>;

/** What a mount needs of the server that it is on. */
export type MountFront = UpstreamOwner['front'] & {
  readonly config: ServerConfig;
  hasExtension(id: string): boolean;
};

const PREFIX = /^[\w.-]+$/;
const OPTIONS = ['prefix', 'filter', 'scopes', 'visible', 'listTimeoutMs'] satisfies (keyof MountOptions)[];

/** One call of `server.mount`: its names, its rules, and the source for each caller. */
export class Mount implements Access, UpstreamOwner {
  /** The same on every replica that mounts the same things in the same order. */
  readonly id: string;
  readonly label: string;
  readonly scopes: Access['scopes'];
  readonly visible: Access['visible'];
  readonly filter: MountOptions['filter'];
  /** The start of its tools' and prompts' names. */
  readonly prefix: string;
  /** The source, unless it is chosen for each caller. */
  readonly fixed: Upstream | undefined;
  readonly inside: Inside | undefined;
  readonly timeoutMs: number;
  readonly front: MountFront;
  readonly #source: MountSource;
  readonly #chosen = new WeakMap<Chosen, Upstream>();
  /** The chosen servers that were started. One that nothing else refers to has nothing left to stop. */
  readonly #started = new Set<WeakRef<Upstream>>();
  #collected: FinalizationRegistry<WeakRef<Upstream>> | undefined;
  #serving = new AbortController();

  constructor(source: MountSource, options: MountOptions, position: number, front: MountFront) {
    if (typeof options !== 'object') throw new TypeError('Write server.mount(source, { prefix }).');
    const { prefix } = options;
    // Ignoring a misspelled rule would leave the source open to everyone.
    const unknown = Object.keys(options).find((option) => !(OPTIONS as string[]).includes(option));
    if (unknown)
      throw new TypeError(`It has the option "${unknown}", which is none of ${OPTIONS.join(', ')}.`);
    if (prefix !== undefined && !PREFIX.test(prefix))
      throw new TypeError('A prefix has only ASCII letters, digits, "_", "-" and ".".');
    checkScopeNames(options.scopes);
    this.id = prefix ?? `~${position}`;
    this.label = prefix ? `mounted server "${prefix}"` : `mounted server number ${position}`;
    this.prefix = prefix ? `${prefix}_` : '';
    this.scopes = options.scopes;
    this.visible = options.visible;
    this.filter = options.filter;
    this.timeoutMs = readLimits({ listTimeoutMs: 5000 }, options).listTimeoutMs;
    this.#source = source;
    this.front = front;
    if (typeof source === 'function') return;
    this.fixed = this.#upstreamOf(source);
    this.inside = INSIDE in source ? source[INSIDE] : undefined;
  }

  get stopped(): AbortSignal {
    return this.#serving.signal;
  }

  /** Returns the target's name at the source, unless the name alone shows that this mount does not serve it. */
  nameOf({ kind, name }: Target): string | undefined {
    if (!isNamed(kind)) return name;
    const own = name.startsWith(this.prefix) ? name.slice(this.prefix.length) : undefined;
    return own !== undefined && this.shows(kind, own) ? own : undefined;
  }

  shows(kind: Kind, name: string): boolean {
    return this.filter === undefined || this.filter({ kind, name }) === true;
  }

  /** Returns an item of the source's list as the front lists it. */
  renamed(kind: Kind, item: Item): Item {
    return isNamed(kind) ? { ...item, name: this.prefix + String(item.name) } : item;
  }

  /** Returns this caller's source, if they have one. */
  upstreamFor(ctx: Context): MaybePromise<Upstream | undefined> {
    const source = this.#source;
    if (typeof source !== 'function') return this.fixed;
    return andThen(source(ctx), (chosen) => (chosen ? this.#choose(chosen) : undefined));
  }

  /** Like `upstreamFor`, for a request that asks several mounts, and so waits for none beyond `listTimeoutMs`. */
  async upstreamInTime(ctx: Context): Promise<Upstream | undefined> {
    const upstream = this.upstreamFor(ctx);
    return isPromise(upstream) ? withTimeout(upstream, this.timeoutMs, tooSlow(this)) : upstream;
  }

  start(): void {
    if (this.stopped.aborted) this.#serving = new AbortController();
    this.fixed?.link.open?.();
  }

  async stop(): Promise<void> {
    this.#serving.abort();
    const started = [this.fixed, ...Array.from(this.#started, (held) => held.deref())];
    await Promise.all(started.map((upstream) => upstream?.link.close?.()));
  }

  #choose(chosen: Chosen): Upstream {
    let upstream = this.#chosen.get(chosen);
    if (!upstream) {
      this.#chosen.set(chosen, (upstream = this.#upstreamOf(chosen)));
      if (upstream.link.close) {
        const held = new WeakRef(upstream);
        this.#started.add(held);
        (this.#collected ??= new FinalizationRegistry((gone) => this.#started.delete(gone))).register(
          upstream,
          held,
        );
      }
    }
    if (!this.stopped.aborted) upstream.link.open?.();
    return upstream;
  }

  #upstreamOf(source: Chosen): Upstream {
    if (INSIDE in Object(source))
      return new Upstream(new ServerLink((source as { [INSIDE]: Inside })[INSIDE], this.front.config), this);
    if (typeof (source as MountableClient | undefined)?.hasExtension !== 'function')
      throw new TypeError('Its source must be a Server, a Client, or a function that returns one.');
    return new Upstream(new ClientLink(source as MountableClient, (id) => this.front.hasExtension(id)), this);
  }
}
