import type { Result } from '../../../generated/index.js';
import { readLimits } from '../../util/limits.js';
import { andThen, ignore, type MaybePromise } from '../../util/promises.js';
import { withTimeout } from '../../util/waits.js';
import type { Context } from '../context.js';
import { checkScopeNames, type Access } from '../features/access.js';
import type { ServerConfig } from '../options.js';
import { ClientLink } from './client-link.js';
import type { Item, Kind } from './listings.js';
import type { MountableClient, MountOptions, SourceOf } from './options.js';
import { INSIDE, ServerLink, type Inside } from './server-link.js';
import { Upstream, type UpstreamOwner } from './upstream.js';

export type MountSource = SourceOf<{ readonly [INSIDE]: Inside }>;
type Chosen = Exclude<MountSource, (ctx: Context) => unknown>;

/** What a mount needs of the server that it is on. */
export interface MountOwner extends Pick<UpstreamOwner, 'trailOf' | 'passOn'> {
  readonly config: ServerConfig;
  hasExtension(id: string): boolean;
  /** Called when a source has answered after its list went out without it. */
  listsChanged(): void;
}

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
  readonly #source: MountSource;
  readonly #owner: MountOwner;
  readonly #timeoutMs: number;
  readonly #chosen = new WeakMap<Chosen, Upstream>();
  /** The chosen servers that were started. One that nothing else refers to has nothing left to stop. */
  readonly #started = new Set<WeakRef<Upstream>>();
  #collected: FinalizationRegistry<WeakRef<Upstream>> | undefined;
  /** What the source has been asked and is late with. Nothing waits for the same again until it is over. */
  readonly #late = new Set<string>();
  readonly #removed = new AbortController();

  constructor(source: MountSource, options: MountOptions, position: number, owner: MountOwner) {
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
    this.#timeoutMs = readLimits({ listTimeoutMs: 5000 }, options).listTimeoutMs;
    this.#source = source;
    this.#owner = owner;
    if (typeof source === 'function') return;
    this.fixed = this.#upstreamOf(source);
    this.inside = INSIDE in source ? source[INSIDE] : undefined;
  }

  /** Aborts when the mount is taken off its server. */
  get removed(): AbortSignal {
    return this.#removed.signal;
  }

  trailOf(ctx: Context): string {
    return this.#owner.trailOf(ctx);
  }

  passOn(result: Result, upstream: Upstream, ctx: Context): MaybePromise<Result> {
    return this.#owner.passOn(result, upstream, ctx);
  }

  shows(kind: Kind, name: string): boolean {
    return this.filter === undefined || this.filter({ kind, name }) === true;
  }

  /** Returns an item of the source's list as the front lists it. */
  renamed(kind: Kind, item: Item): Item {
    return kind === 'tool' || kind === 'prompt' ? { ...item, name: this.prefix + String(item.name) } : item;
  }

  /** Returns this caller's source, if they have one. */
  upstreamFor(ctx: Context): MaybePromise<Upstream | undefined> {
    const source = this.#source;
    if (typeof source !== 'function') return this.fixed;
    return andThen(source(ctx), (chosen) => (chosen ? this.#choose(chosen) : undefined));
  }

  /**
   * Returns what `work` does with this caller's source. It rejects if that takes longer than `listTimeoutMs`, and gives
   * nothing at once while the source is still late with the same `task`.
   */
  async inTime<T>(
    task: string,
    ctx: Context,
    work: (upstream: Upstream) => MaybePromise<T>,
  ): Promise<T | undefined> {
    const key = this.fixed?.link.knowsCaller === false ? task : `${task} ${ctx.auth?.id}`;
    if (this.#late.has(key)) return undefined;
    const pending = (async () => {
      const upstream = await this.upstreamFor(ctx);
      return upstream && work(upstream);
    })();
    const late = new Error(`It took longer than ${this.#timeoutMs} ms (listTimeoutMs).`);
    return withTimeout(pending, this.#timeoutMs, late).catch((error: unknown) => {
      if (error === late && !this.#late.has(key)) {
        this.#late.add(key);
        pending.finally(() => this.#late.delete(key)).then(() => this.#owner.listsChanged(), ignore);
      }
      throw error;
    });
  }

  start(): void {
    this.fixed?.link.open?.();
  }

  async stop(): Promise<void> {
    const started = [this.fixed, ...Array.from(this.#started, (held) => held.deref())];
    await Promise.all(started.map((upstream) => upstream?.link.close?.()));
  }

  remove(): Promise<void> {
    this.#removed.abort();
    return this.stop();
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
    upstream.link.open?.();
    return upstream;
  }

  #upstreamOf(source: Chosen): Upstream {
    if (INSIDE in Object(source))
      return new Upstream(new ServerLink((source as { [INSIDE]: Inside })[INSIDE], this.#owner.config), this);
    if (typeof (source as MountableClient | undefined)?.hasExtension !== 'function')
      throw new TypeError('Its source must be a Server, a Client, or a function that returns one.');
    return new Upstream(
      new ClientLink(source as MountableClient, (id) => this.#owner.hasExtension(id)),
      this,
    );
  }
}
