import * as codecs from '../../generated/codecs.js';
import {
  InternalError,
  JSONRPC_VERSION,
  MetaKey,
  ProgressNotification,
  type InputResponseRequestParams,
  type NotificationParams,
  type ProtocolError,
  type RequestDescriptor,
  type RequestId,
} from '../../generated/index.js';
import { REQUEST_ID_KEY } from '../protocol/messages.js';
import { InFlight } from '../util/in-flight.js';
import { DONE, ignore } from '../util/promises.js';
import { afterDelay, type Timer } from '../util/waits.js';
import type { OutboundNotification, Progress } from './context.js';
import type { InboundRequest } from './envelope.js';
import { errorResponse, STALLED } from './failures.js';
import type { ServerConfig } from './options.js';
import type { CallerFacts } from './plain-context.js';
import { Round, UNSENT } from './round.js';

/** The way back to whoever sent a request. Each transport provides one. */
export interface ReplySink extends CallerFacts {
  /** Set where many requests share one stream, so that a notification must say whose it is. */
  readonly isShared?: boolean;
  /** The limit on the size of a request here, and the option that sets it. */
  readonly sizeLimit: { readonly bytes: number; readonly option: string };
  /** Returns how many bytes the peer has yet to read. */
  unread(): number;
  /** Calls back once the peer has caught up. */
  onDrain(callback: () => void): void;
  /** @param more Another notification follows at once, so this one may wait for it. */
  notify(json: string, more?: boolean): void;
  /** Called at most once for a request, and never after it was cancelled. */
  reply(json: string, id: RequestId | undefined, error?: ProtocolError): void;
  /** Called after the reply to a streaming request that the server ended. A `stalled` peer is not reading. */
  endStream(id: RequestId, stalled: boolean): void;
  /** Called when a handler that did not answer at once has ended, even if its request was cancelled long before. */
  onHandlerEnd?(): void;
}

/** Returns a sink with the same caller, which sends nothing. */
export function silenced({ auth, trusted, headers, sizeLimit }: ReplySink): ReplySink {
  return {
    auth,
    trusted,
    headers,
    sizeLimit,
    unread: () => 0,
    onDrain: ignore,
    notify: ignore,
    reply: ignore,
    endStream: ignore,
  };
}

/** One request, from its admission to its reply. It sends the request's messages at the pace of their reader. */
export class RequestState extends Round {
  readonly id: RequestId;
  readonly descriptor: RequestDescriptor<unknown, unknown>;
  /** The request as it arrived. Handlers can change the parsed params, but not this. */
  readonly text: string;
  readonly sink: ReplySink;
  /** Why the server told the handler to stop, if it did. */
  stopped: 'graceful' | 'stalled' | undefined;
  /** The key of the handler that is waiting for this request, until that handler is resumed. */
  waitingKey: string | undefined;
  /** Called when the request is answered or cancelled. */
  onEnd: ((request: RequestState) => void) | undefined;
  #heldProgress: string | undefined;
  #backlog: { readonly caughtUp: Promise<void>; readonly release: () => void; bytes: number } | undefined;
  #expiry: Timer | undefined;

  /** The request's params must have passed their codec. */
  constructor(
    config: ServerConfig,
    { request, text }: InboundRequest,
    descriptor: RequestState['descriptor'],
    sink: ReplySink,
  ) {
    super(config, request.params as unknown as InputResponseRequestParams);
    this.id = request.id;
    this.descriptor = descriptor;
    this.text = text;
    this.sink = sink;
    // A stream must not outlive the token that opened it. The client reopens it with a fresh one.
    if (descriptor.streaming && sink.auth?.expiresAt !== undefined)
      this.#expiry = afterDelay(sink.auth.expiresAt - Date.now(), () => this.stop('graceful'));
  }

  get mayWait(): boolean {
    // The reply to a streaming request aborts its handler.
    return !this.config.replay && !this.descriptor.streaming;
  }

  /** Whether the reader has more than `maxUnreadBytes` left to read. */
  get isBehind(): boolean {
    return this.sink.unread() > this.config.limits.maxUnreadBytes;
  }

  /** While the reader is behind, only the newest update is kept. */
  protected emitProgress(update: Progress): void {
    const progressToken = this.params._meta[MetaKey.progressToken];
    if (progressToken === undefined) return;
    const params = { progressToken, ...update };
    const wasHolding = this.#heldProgress !== undefined;
    this.#heldProgress = JSON.stringify(new ProgressNotification(ProgressNotification.params.decode(params)));
    if (!this.isBehind) this.#flushProgress();
    else if (!wasHolding) this.sink.onDrain(() => this.#flushProgress());
  }

  notify({ method, params }: OutboundNotification): Promise<void> {
    const key = this.#idKey;
    const { _meta } = (params ?? {}) as NotificationParams;
    const tagged = key ? { ...params, _meta: { ..._meta, [key]: this.id } } : params;
    const json = codecs.JSONRPCNotification.encode({
      jsonrpc: JSONRPC_VERSION,
      method,
      params: tagged as NotificationParams,
    });
    return this.#send([json]);
  }

  /** What the seam of the same name calls. */
  notifySerialized(method: string, paramsTexts: readonly string[]): Promise<void> {
    const key = this.#idKey;
    const opening = `{"jsonrpc":"${JSONRPC_VERSION}","method":${JSON.stringify(method)},"params":{`;
    const closing = key ? `,"_meta":${JSON.stringify({ [key]: this.id })}}}` : '}}';
    return this.#send(paramsTexts.map((members) => opening + members + closing));
  }

  /** Resolves when the reader has caught up or the request is over. A reader that takes too long stops the request. */
  whenCaughtUp(): Promise<void> {
    if (this.#backlog) return this.#backlog.caughtUp;
    const stall = afterDelay(this.config.limits.stallTimeoutMs, () => this.stop('stalled'));
    let release!: () => void;
    const caughtUp = new Promise<void>((resolve) => {
      release = () => {
        clearTimeout(stall);
        this.#backlog = undefined;
        resolve();
      };
    });
    this.#backlog = { caughtUp, release, bytes: 0 };
    this.sink.onDrain(release);
    return caughtUp;
  }

  /** Tells the handler to finish now. What it then returns is the reply. */
  stop(how: 'graceful' | 'stalled'): void {
    this.stopped ??= how;
    this.#backlog?.release();
    this.abort(how === 'stalled' ? STALLED : 'The server ended the stream.');
  }

  reply(json: string, error?: ProtocolError): void {
    this.#flushProgress();
    this.#end();
    this.sink.reply(json, this.id, error);
    // After an error, the client will send no next round.
    if (error && this.isWaiting) void this.abandon(UNSENT);
    if (!this.descriptor.streaming) return;
    if (this.stopped) this.sink.endStream(this.id, this.stopped === 'stalled');
    // Middleware may have answered while the handler was still sending.
    this.abort('The stream has ended.');
  }

  override cancel(reason: string): void {
    if (this.ended) return;
    this.#heldProgress = undefined;
    this.#end();
    this.abort(reason);
  }

  /** The key of `_meta` under which a notification names this request, where it has to. */
  get #idKey(): string | false | undefined {
    return this.descriptor.streaming ? MetaKey.subscriptionId : this.sink.isShared && REQUEST_ID_KEY;
  }

  #send(notifications: readonly string[]): Promise<void> {
    if (this.stopped === 'stalled') return DONE;
    const caughtUp = this.isBehind ? this.whenCaughtUp() : DONE;
    // A handler that does not await this must not fill the memory either.
    if (this.#backlog) for (const json of notifications) this.#backlog.bytes += json.length;
    if (this.#backlog && this.#backlog.bytes > this.config.limits.maxMessageBytes) this.stop('stalled');
    else notifications.forEach((json, index) => this.sink.notify(json, index + 1 < notifications.length));
    return caughtUp;
  }

  #flushProgress(): void {
    const held = this.#heldProgress;
    this.#heldProgress = undefined;
    if (held !== undefined) this.sink.notify(held);
  }

  #end(): void {
    this.ended = true;
    if (this.#expiry) clearTimeout(this.#expiry);
    this.#backlog?.release();
    this.onEnd?.(this);
  }
}

/** The requests that one transport has accepted and not yet answered. */
export class OpenRequests {
  /** Set once the transport has begun to close, and so takes no more requests. */
  closing = false;
  readonly #requests = new InFlight<RequestState, RequestState>();
  #onEmpty: (() => void) | undefined;

  add(request: RequestState): void {
    this.#requests.set(request, request);
    request.onEnd = this.#remove;
  }

  /** Stops the streaming requests, and waits for the others. Those that outlast `timeoutMs` get an error. */
  async drain(timeoutMs: number): Promise<void> {
    this.closing = true;
    if (this.#requests.size === 0) return;
    const timer = afterDelay(timeoutMs, () => {
      const error = new InternalError(
        'The server shut down before this request finished (shutdownTimeoutMs).',
      );
      for (const request of this.#requests.values()) {
        request.reply(errorResponse(error, request.id), error);
        request.abort(error.message);
      }
    });
    await new Promise<void>((resolve) => {
      this.#onEmpty = resolve;
      for (const request of this.#requests.values())
        if (request.descriptor.streaming) request.stop('graceful');
    });
    clearTimeout(timer);
  }

  readonly #remove = (request: RequestState): void => {
    this.#requests.delete(request);
    if (this.#requests.size === 0) this.#onEmpty?.();
  };
}
