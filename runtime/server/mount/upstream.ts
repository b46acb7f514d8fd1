import {
  CancelledNotification,
  ErrorCode,
  InputRequiredResult,
  InternalError,
  MetaKey,
  ProgressNotification,
  ProtocolError,
  protocolErrorFrom,
  type InputResponses,
  type JSONRPCNotification,
  type RequestDescriptor,
  type Result,
} from '../../../generated/index.js';
import { LocalError, RefusalCode, wasReceived } from '../../protocol/errors.js';
import { isComplete, REQUEST_ID_KEY } from '../../protocol/messages.js';
import { BoundedMap } from '../../util/bounded-map.js';
import { ignore, isPromise, type MaybePromise } from '../../util/promises.js';
import { messageOf } from '../../util/text.js';
import { MAX_DELAY_MS, untilAborted, withTimeout } from '../../util/waits.js';
import { linkOf, type Context, type OutboundNotification, type Progress } from '../context.js';
import { finishResult } from '../results.js';
import type { Round } from '../round.js';
import type { Errand, Link } from './link.js';
import { isUnsupported, Listings } from './listings.js';

/** What an upstream needs of the mount that it is the source of. */
export interface UpstreamOwner {
  readonly id: string;
  /** Names the mount in an error. */
  readonly label: string;
  readonly timeoutMs: number;
  /** Aborts when the mount is removed, or its front stops serving. */
  readonly stopped: AbortSignal;
  readonly front: {
    trailOf(ctx: Context): string;
    /** Returns the front's result for one of a type that an extension adds. */
    passOn(result: Result, upstream: Upstream, ctx: Context): MaybePromise<Result>;
  };
}

/** The error for a source that has not answered within its mount's `listTimeoutMs`. */
export function tooSlow({ timeoutMs }: Pick<UpstreamOwner, 'timeoutMs'>): Error {
  return new Error(`It took longer than ${timeoutMs} ms (listTimeoutMs).`);
}

/** These errors are about the front's own connection. Its caller could do nothing about them, or the wrong thing. */
const OF_THE_HOP: readonly number[] = [
  RefusalCode.Unauthorized,
  RefusalCode.Forbidden,
  ErrorCode.HeaderMismatch,
  ErrorCode.UnsupportedProtocolVersion,
];

/** How long a request goes on once nobody waits for it. */
const BACKGROUND_MS = 60_000;

/** One source of a mount. A mount whose source is chosen for each caller has many. */
export class Upstream {
  readonly link: Link;
  readonly owner: UpstreamOwner;
  readonly listings: Listings;
  /** What it is late with. Nothing waits for the same again until that is over. */
  readonly #late = new Set<string>();
  /** What it was late with the last time, too. */
  readonly #wasLate = new BoundedMap<true>(1000, 1024 * 1024);

  constructor(link: Link, owner: UpstreamOwner) {
    this.link = link;
    this.owner = owner;
    this.listings = new Listings(link, (descriptor, cursor, ctx) => this.read(descriptor, { cursor }, ctx));
  }

  /**
   * Settles as `work` does, but rejects after `listTimeoutMs`, and at once while an earlier `task` of the same name is late.
   *
   * @param onLate Called if the work then succeeds after all. For a source that is always late, it is called only once.
   */
  async inTime<T>(task: string, ctx: Context, work: () => Promise<T>, onLate = ignore): Promise<T> {
    const key = task + this.link.viewOf(ctx);
    const late = tooSlow(this.owner);
    if (this.#late.has(key)) throw late;
    const pending = work();
    try {
      const outcome = await withTimeout(pending, this.owner.timeoutMs, late);
      this.#wasLate.delete(key);
      return outcome;
    } catch (error) {
      if (error !== late || this.#late.has(key)) throw error;
      const tell = (): void => {
        if (!this.#wasLate.get(key)) onLate();
        this.#wasLate.set(key, true, key.length);
      };
      this.#late.add(key);
      pending.finally(() => this.#late.delete(key)).then(tell, ignore);
      throw error;
    }
  }

  /** Reads a page or discovery. It goes on if the caller leaves, since others may be waiting for the same answer. */
  read(descriptor: Errand['descriptor'], params: Errand['params'], ctx: Context): Promise<Result> {
    const trail = this.owner.front.trailOf(ctx);
    const timeoutMs = Math.min(Math.ceil(this.owner.timeoutMs + BACKGROUND_MS), MAX_DELAY_MS);
    return untilAborted([this.owner.stopped, AbortSignal.timeout(timeoutMs)], async (signal) =>
      finishResult(await this.link.send({ descriptor, params, ctx, trail, signal }), descriptor),
    );
  }

  /**
   * Passes on the caller's request, with its progress, cancellation and questions.
   *
   * @param ifUnsupported Answers for a source that has no feature of the kind, and so does not know the method.
   */
  forward(
    descriptor: RequestDescriptor<unknown, unknown>,
    params: Record<string, unknown>,
    ctx: Context,
    ifUnsupported: () => Result,
    wrappersOf?: Errand['wrappersOf'],
  ): MaybePromise<Result> {
    const fail = (error: unknown): Result => {
      if (isUnsupported(error)) return ifUnsupported();
      throw this.explain(error, ctx);
    };
    const isLaterRound = descriptor.acceptsInput && params.requestState !== undefined;
    try {
      const outcome = this.link.send({
        descriptor,
        params: isLaterRound ? this.#resumed(params, ctx) : params,
        ctx,
        trail: this.owner.front.trailOf(ctx),
        wrappersOf,
        hear: (notification) => passNotification(notification, ctx),
        finish: (result) => this.#finish(result, descriptor, ctx),
      });
      // What a server in this process rejects with is fit for the caller already.
      return this.link.knowsCaller || !isPromise(outcome) ? outcome : outcome.then(undefined, fail);
    } catch (error) {
      return fail(error);
    }
  }

  /** Returns the error for the front's caller: the source's own answer, or else one that names the mount. */
  explain(error: unknown, ctx: Context): unknown {
    if (ctx.signal.aborted) return error;
    if (error instanceof ProtocolError && (this.link.knowsCaller || !OF_THE_HOP.includes(error.code)))
      return this.link.knowsCaller ? error : protocolErrorFrom(error.toJSON());
    const reference = report(this.owner, error, ctx);
    const why = error instanceof LocalError ? `${error.code}, ` : '';
    return new InternalError(`The ${this.owner.label} has failed (${why}reference ${reference}).`);
  }

  #finish(result: Result, descriptor: Errand['descriptor'], ctx: Context): MaybePromise<Result> {
    // The source does not know who may ask the front, so it cannot say that anyone may have its result.
    if (isComplete(result)) return descriptor.cacheable ? { ...result, cacheScope: 'private' } : result;
    if (result.resultType !== InputRequiredResult.resultType)
      return this.owner.front.passOn(result, this, ctx);
    // The front seals this, and so ties the source's state to the one caller whom the question is for.
    const carried: Carried = [Object.keys(result.inputRequests ?? {}), result.requestState as string];
    return { ...result, requestState: this.#statePrefix + JSON.stringify(carried) };
  }

  /** Returns the params of a later round, with the source's own state and only the answers to its own questions. */
  #resumed(params: Record<string, unknown>, { requestState, inputResponses }: Context): Errand['params'] {
    const prefix = this.#statePrefix;
    const [keys, state] = requestState?.startsWith(prefix)
      ? (JSON.parse(requestState.slice(prefix.length)) as Carried)
      : [[]];
    const answers = Object.entries(inputResponses ?? {}).filter(([key]) => (keys as string[]).includes(key));
    return {
      ...params,
      requestState: state ?? undefined,
      inputResponses: answers.length > 0 ? (Object.fromEntries(answers) as InputResponses) : undefined,
    };
  }

  get #statePrefix(): string {
    return `mount ${this.owner.id} `;
  }
}

type Carried = [keys: string[], state?: string | null];

function report({ label }: Pick<UpstreamOwner, 'label'>, cause: unknown, ctx: Context): string {
  return linkOf<Round>(ctx).config.report(
    new Error(`The ${label} has failed. ${messageOf(cause)}`, { cause }),
  );
}

/** Whether a server in this process wants scopes that the caller lacks. One behind a client means the front's own. */
export function lacksScopes(error: unknown): error is ProtocolError {
  return error instanceof ProtocolError && error.code === RefusalCode.Forbidden && !wasReceived(error);
}

/** Logs why a source takes no part in a request, unless it only has nothing for this caller. */
export function logFailure(owner: Pick<UpstreamOwner, 'label'>, error: unknown, ctx: Context): undefined {
  if (!isUnsupported(error) && !lacksScopes(error)) report(owner, error, ctx);
  return undefined;
}

/** Returns a notification without what ties it to a request of the front's own. */
export function untagged({ method, params }: JSONRPCNotification): OutboundNotification & { params: Result } {
  const {
    [MetaKey.subscriptionId]: _stream,
    [REQUEST_ID_KEY]: _request,
    ..._meta
  } = Object(params?._meta) as Result;
  return { method, params: { ...params, _meta: Object.keys(_meta).length > 0 ? _meta : undefined } };
}

function passNotification(notification: JSONRPCNotification, ctx: Context): void {
  const { method, params } = notification;
  if (method === ProgressNotification.method) void ctx.progress(params as Progress);
  // On a shared stream, a cancellation could end another request of the caller's.
  else if (method !== CancelledNotification.method) void ctx.notify(untagged(notification));
}
