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
import { LocalError, RefusalCode } from '../../protocol/errors.js';
import { isComplete, REQUEST_ID_KEY } from '../../protocol/messages.js';
import { isPromise, type MaybePromise } from '../../util/promises.js';
import { linkOf, type Context, type OutboundNotification, type Progress } from '../context.js';
import { finishResult } from '../results.js';
import type { Round } from '../round.js';
import type { Errand, Link } from './link.js';
import { Listings } from './listings.js';

/** What an upstream needs of the mount that it is the source of. */
export interface UpstreamOwner {
  readonly id: string;
  /** Names the mount in an error. */
  readonly label: string;
  trailOf(ctx: Context): string;
  /** Returns the front's result for one of a type that an extension adds. */
  passOn(result: Result, upstream: Upstream, ctx: Context): MaybePromise<Result>;
}

/** These errors are about the front's own connection. Its caller could do nothing about them, or the wrong thing. */
const OF_THE_HOP: readonly number[] = [
  RefusalCode.Unauthorized,
  RefusalCode.Forbidden,
  ErrorCode.HeaderMismatch,
  ErrorCode.UnsupportedProtocolVersion,
];

/** A request that nobody waits for any longer is given up after this. */
const BACKGROUND_TIMEOUT_MS = 60_000;

/** One source of a mount. A mount whose source is chosen for each caller has many. */
export class Upstream {
  readonly link: Link;
  readonly owner: UpstreamOwner;
  readonly listings: Listings;

  constructor(link: Link, owner: UpstreamOwner) {
    this.link = link;
    this.owner = owner;
    this.listings = new Listings({
      get version() {
        return link.version;
      },
      viewOf: (ctx) => link.viewOf(ctx),
      page: (descriptor, cursor, ctx) => this.read(descriptor, { cursor }, ctx),
    });
  }

  /** Reads a page or discovery. It goes on if the caller leaves, since others may be waiting for the same answer. */
  async read(descriptor: Errand['descriptor'], params: Errand['params'], ctx: Context): Promise<Result> {
    const signal = AbortSignal.timeout(BACKGROUND_TIMEOUT_MS);
    const trail = this.owner.trailOf(ctx);
    return finishResult(await this.link.send({ descriptor, params, ctx, trail, signal }), descriptor);
  }

  /** Passes on the caller's request, with its progress, cancellation and questions. */
  forward(
    descriptor: RequestDescriptor<unknown, unknown>,
    params: Record<string, unknown>,
    ctx: Context,
    wrappersOf?: Errand['wrappersOf'],
  ): MaybePromise<Result> {
    const outcome = this.link.send({
      descriptor,
      params:
        descriptor.acceptsInput && params.requestState !== undefined ? this.#resumed(params, ctx) : params,
      ctx,
      trail: this.owner.trailOf(ctx),
      wrappersOf,
      hear: (notification) => passNotification(notification, ctx),
      finish: (result) => this.#finish(result, descriptor, ctx),
    });
    // A server in this process has already made its errors fit for the caller.
    return this.link.knowsCaller || !isPromise(outcome)
      ? outcome
      : outcome.then(undefined, (error: unknown) => Promise.reject(this.explain(error, ctx)));
  }

  /** Returns the error for the front's caller: the source's own answer, or else one that names the mount. */
  explain(error: unknown, ctx: Context): unknown {
    if (ctx.signal.aborted) return error;
    if (error instanceof ProtocolError && (this.link.knowsCaller || !OF_THE_HOP.includes(error.code)))
      return this.link.knowsCaller ? error : protocolErrorFrom(error.toJSON());
    const reference = linkOf<Round>(ctx).config.report(failureOf(this.owner, error));
    const why = error instanceof LocalError ? `${error.code}, ` : '';
    return new InternalError(`The ${this.owner.label} has failed (${why}reference ${reference}).`);
  }

  #finish(result: Result, descriptor: Errand['descriptor'], ctx: Context): MaybePromise<Result> {
    // The source does not know who may ask the front, so it cannot say that anyone may have its result.
    if (isComplete(result)) return descriptor.cacheable ? { ...result, cacheScope: 'private' } : result;
    if (result.resultType !== InputRequiredResult.resultType) return this.owner.passOn(result, this, ctx);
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

/** Returns the error to log for a source that has failed. */
export function failureOf({ label }: Pick<UpstreamOwner, 'label'>, cause: unknown): Error {
  return new Error(`The ${label} has failed. ${cause instanceof Error ? cause.message : cause}`, { cause });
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
