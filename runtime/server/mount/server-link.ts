import {
  JSONRPC_VERSION,
  type JSONRPCNotification,
  type ProtocolError,
  type Result,
} from '../../../generated/index.js';
import type { ExtensionIdentity } from '../../protocol/extension.js';
import { DONE, type MaybePromise } from '../../util/promises.js';
import { onAbort } from '../../util/waits.js';
import { linkOf } from '../context.js';
import type { Dispatcher } from '../dispatcher.js';
import type { ToolEntry } from '../features/provider.js';
import type { Registry } from '../features/registry.js';
import type { ServerConfig } from '../options.js';
import { RequestState, type ReplySink } from '../request.js';
import type { Errand, Link } from './link.js';
import { callerView } from './listings.js';

/** The key of a server's `Inside`. The front may be of another copy of the package. */
export const INSIDE = /* @__PURE__ */ Symbol.for('mcpwright.inside');

/** What a front may reach of a `Server` that it mounts. */
export interface Inside {
  readonly config: ServerConfig;
  readonly dispatcher: Dispatcher;
  readonly registry: Registry;
  /** Counts the changes to its lists. */
  changes(): number;
  /** Its extensions, and those that it passes on for its own mounts. */
  extensions(): readonly ExtensionIdentity[];
  /** The servers that it mounts for every caller. */
  mounted(): Inside[];
  /** Returns the name of something in it that has scopes, if there is any. */
  nameOfScoped(): string | undefined;
  open(): { close(): Promise<void> };
}

/** Gives a nested request its caller, and takes its notifications to the front. The result travels as a value. */
class NestedSink implements ReplySink {
  readonly auth: ReplySink['auth'];
  readonly trusted: boolean;
  readonly headers: ReplySink['headers'];
  readonly sizeLimit: ReplySink['sizeLimit'];
  readonly #outer: ReplySink;
  readonly #hear: Errand['hear'];

  constructor({ ctx, hear }: Errand, outer: ReplySink) {
    this.auth = ctx.auth;
    this.trusted = ctx.trusted;
    this.headers = ctx.headers;
    this.sizeLimit = outer.sizeLimit;
    this.#outer = outer;
    this.#hear = hear;
  }

  unread(): number {
    return this.#outer.unread();
  }

  onDrain(callback: () => void): void {
    this.#outer.onDrain(callback);
  }

  notify(json: string): void {
    this.#hear?.(JSON.parse(json) as JSONRPCNotification);
  }

  reply(): void {}

  endStream(): void {}
}

/** A request of a mounted `Server`, which runs inside one of its front's. */
class NestedRequest extends RequestState {
  readonly #errand: Errand;
  #isWatching = false;

  constructor(config: ServerConfig, errand: Errand) {
    const { descriptor, params, ctx, trail, wrappersOf } = errand;
    const outer = linkOf<RequestState>(ctx);
    const request = {
      jsonrpc: JSONRPC_VERSION,
      id: outer.id,
      method: descriptor.method,
      params: params._meta ? params : { ...params, _meta: ctx.meta },
    } as const;
    super(
      config,
      { kind: 'request', request, text: outer.text },
      descriptor,
      new NestedSink(errand, outer.sink),
    );
    this.inherited = { outer, locals: ctx.locals, trail, wrappersOf };
    this.#errand = errand;
  }

  /** The front's next round may land on another replica, whatever this server's own settings are. */
  override get mayWait(): boolean {
    return super.mayWait && linkOf<RequestState>(this.#errand.ctx).mayWait;
  }

  /** Only a handler that reads its signal can be cancelled, so the front's is not made before then. */
  override get signal(): AbortSignal {
    if (!this.#isWatching) {
      this.#isWatching = true;
      const signal = this.#errand.signal ?? this.#errand.ctx.signal;
      const cancel = (): void => this.cancel('The request was cancelled.');
      if (signal.aborted) cancel();
      else if (!this.ended) this.onEnd = onAbort(signal, cancel);
    }
    return super.signal;
  }

  /** A handler that waits for the next round is given up with the front's request, which no round will then follow. */
  override reply(json: string, error?: ProtocolError): void {
    super.reply(json, error);
    if (this.isWaiting)
      onAbort(
        linkOf<RequestState>(this.#errand.ctx).signal,
        () => void this.abandon('The call was given up.'),
      );
  }
}

/** The link to a `Server` in this process. Nothing is serialised on the way. */
export class ServerLink implements Link {
  readonly knowsCaller = true;
  readonly viewOf = callerView;
  readonly #inside: Inside;
  readonly #front: ServerConfig;
  #intake: ReturnType<Inside['open']> | undefined;

  constructor(inside: Inside, front: ServerConfig) {
    this.#inside = inside;
    this.#front = front;
  }

  changes(): number {
    return this.#inside.changes();
  }

  get extensions(): readonly ExtensionIdentity[] {
    return this.#inside.extensions();
  }

  send(errand: Errand): MaybePromise<Result> {
    const { config, dispatcher } = this.#inside;
    return dispatcher.serveNested(new NestedRequest(config, errand), errand.finish);
  }

  plainTool(name: string): ToolEntry | undefined {
    const { config, registry, dispatcher } = this.#inside;
    const front = this.#front;
    if (dispatcher.hasMiddleware || config.onError !== front.onError || (config.replay && !front.replay))
      return undefined;
    const tool = registry.tools.get(name);
    return tool?.visible || tool?.diverters.length ? undefined : tool;
  }

  open(): void {
    this.#inside.config.onError ??= this.#front.onError;
    this.#intake ??= this.#inside.open();
  }

  close(): Promise<void> {
    const intake = this.#intake;
    this.#intake = undefined;
    return intake?.close() ?? DONE;
  }
}
