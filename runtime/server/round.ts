import {
  InputRequiredResult,
  type InputResponseRequestParams,
  type InputResponses,
  type Result,
} from '../../generated/index.js';
import { ignore, isPromise, type MaybePromise } from '../util/promises.js';
import { abortReason } from './abort-reason.js';
import type { Context, Locals, OutboundNotification, Progress } from './context.js';
import { publicError } from './failures.js';
import type { ToolWrapper } from './features/provider.js';
import type { ToolOptions } from './features/types.js';
import { InputFlow, Pause, type FlowRound, type FlowState } from './input/flow.js';
import type { ServerConfig } from './options.js';
import { Serialized } from './results.js';

/** A handler that is waiting for its next round, as `runTool` and `handOff` pass it on. */
export interface WaitingHandler {
  /** Cancels its questions and aborts its signal. Resolves when it has ended. */
  abandon(reason: string): Promise<void>;
  /** Resolves when it has returned or thrown, which it may do with its question still open. */
  whenHandlerEnds(): Promise<void>;
}

/** What a request of a mounted server has from the request of its front. */
export interface Inherited {
  readonly outer: Round;
  readonly locals: Locals;
  /** The marks of the fronts that it has passed. */
  readonly trail: string;
  /** Returns what the fronts' extensions put around one of the server's tools. */
  readonly wrappersOf: ((definition: ToolOptions) => ToolWrapper[]) | undefined;
}

/** A handler that has returned a promise, with the `ctx` that it was given in the round where it started. */
interface RunningHandler {
  readonly first: Round;
  readonly ctx: Context;
  readonly result: PromiseLike<Result>;
}

/**
 * The server's private record of one round of a handler, which a request is, and so is a step of a task. It stands
 * behind the `ctx` that handlers see. The signal and the flow are made on first use, since most calls need neither.
 */
export abstract class Round implements FlowRound, WaitingHandler {
  readonly config: ServerConfig;
  readonly params: InputResponseRequestParams;
  /** Set once the round is answered or cancelled. Nothing is sent for it afterwards. */
  ended = false;
  earlier: FlowState | undefined;
  inherited: Inherited | undefined;
  /** Set while a handler runs with this round's `ctx`. Middleware has the same `ctx`, and may not ask. */
  mayAsk = false;
  /** The round that this one's `ctx` speaks for: this one or, after its handler has waited, a later one. */
  current: Round = this;
  /** Set when the round has ended with its handler waiting for the next. */
  isWaiting = false;
  /** Set where middleware will get the handler's result. */
  hasMiddleware = false;
  /** Repaired arguments that the middleware has yet to see. */
  repaired: object | undefined;
  /** Set once the call has started again with them. */
  isRepaired = false;
  #handler: RunningHandler | undefined;
  /** The round in which the handler waited for this one. */
  #previous: Round | undefined;
  /** What the handler threw while it was waiting. */
  #heldError: { error: unknown } | undefined;
  /** Settles the promise that `run` or `resume` has returned. */
  #settle: { succeed(outcome: Result | Pause): void; fail(error: unknown): void } | undefined;
  #flow: InputFlow | undefined;
  #controller: AbortController | undefined;
  #abortReason: string | undefined;
  #highestProgress = -Infinity;

  constructor(config: ServerConfig, params: InputResponseRequestParams) {
    this.config = config;
    this.params = params;
  }

  abstract readonly mayWait: boolean;
  protected abstract emitProgress(update: Progress): void;
  abstract notify(notification: OutboundNotification): Promise<void>;

  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      if (this.#abortReason !== undefined) this.abort(this.#abortReason);
    }
    return this.#controller.signal;
  }

  /** The first round on a call's way whose arguments middleware sees: this one, or that of a front. */
  get outermostWithMiddleware(): Round | undefined {
    return this.inherited?.outer.outermostWithMiddleware ?? (this.hasMiddleware ? this : undefined);
  }

  get flow(): InputFlow {
    return (this.#flow ??= new InputFlow(this));
  }

  get inputResponses(): InputResponses | undefined {
    const carried = this.earlier?.responses;
    return carried ? { ...carried, ...this.params.inputResponses } : this.params.inputResponses;
  }

  sendProgress({ progress, total, message }: Progress): void {
    // The spec has progress increase with every notification. NaN, as from 0 / 0, fails this test too.
    if (this.ended || !(progress > this.#highestProgress) || progress === Infinity) return;
    this.#highestProgress = progress;
    this.emitProgress({ progress, total: Number.isFinite(total) ? total : undefined, message });
  }

  /** Ends the round with no reply, and aborts its handler's signal. */
  cancel(reason: string): void {
    this.ended = true;
    this.abort(reason);
  }

  /** Aborts the handler's signal and cancels its questions, and leaves the round open. */
  abort(reason: string): void {
    this.#abortReason ??= reason;
    if (this.#flow?.round === this) {
      this.#flow.cancelQuestions();
      // No round will carry this error to the client now, which is when it would have been logged.
      if (this.#heldError) publicError(this.#heldError.error, this.config);
      this.#heldError = undefined;
    }
    this.#previous?.abort(reason);
    this.#controller?.abort(abortReason(this.#abortReason));
  }

  abandon(reason: string): Promise<void> {
    this.isWaiting = false;
    this.abort(reason);
    return this.whenHandlerEnds();
  }

  whenHandlerEnds(): Promise<void> {
    return Promise.resolve(this.#handler?.result).then(ignore, ignore);
  }

  interrupt(outcome: Promise<Result | Pause>, handlerWaits: boolean): void {
    this.isWaiting = handlerWaits;
    if (this.#settle) void outcome.then(this.#settle.succeed, this.#settle.fail);
  }

  /** Makes this a round of the same flow as an earlier one, whose handler is waiting. */
  join(waiting: Round): void {
    this.#flow = waiting.flow;
  }

  /** Runs a handler that may ask for input. Returns its result or, if it needs input, what `onPause` returns. */
  run<Paused>(
    ctx: Context,
    handler: () => MaybePromise<Result>,
    onPause: OnPause<Paused>,
  ): MaybePromise<Result | Paused> {
    let result: MaybePromise<Result>;
    this.mayAsk = true;
    try {
      result = handler();
    } catch (error) {
      this.#leaveHandler();
      throw error;
    }
    return isPromise(result)
      ? this.#await({ first: this, ctx, result }, onPause)
      : this.#conclude(result, onPause);
  }

  /** Like `run`, for the handler that waits in an earlier round. Its `ctx` is brought up to date with this round's. */
  resume<Paused>(ctx: Context, waiting: Round, onPause: OnPause<Paused>): Promise<Result | Paused> {
    const handler = waiting.#handler as RunningHandler;
    this.join(waiting);
    this.#previous = waiting;
    handler.first.current = this;
    for (const member of OF_EACH_ROUND) Reflect.set(handler.ctx, member, ctx[member]);
    Reflect.set(handler.ctx, 'inputResponses', { ...handler.ctx.inputResponses, ...ctx.inputResponses });
    Object.assign(handler.ctx.locals, ctx.locals);
    this.flow.resume(this);
    return this.#await(handler, onPause);
  }

  #await<Paused>(handler: RunningHandler, onPause: OnPause<Paused>): Promise<Result | Paused> {
    this.#handler = handler;
    // This is one promise and not a chain, since each link shows in the cost of a call.
    return new Promise((resolve, reject) => {
      let isSettled = false;
      const fail = (error: unknown): void => {
        if (isSettled) return;
        isSettled = true;
        if (this.isWaiting) void this.abandon(UNSENT);
        this.#leaveHandler();
        reject(error);
      };
      const succeed = (outcome: Result | Pause): void => {
        if (isSettled) return;
        try {
          resolve(this.#conclude(outcome, onPause));
          isSettled = true;
        } catch (error) {
          fail(error);
        }
      };
      this.#settle = { succeed, fail };
      // What a waiting handler returns or throws belongs to the next round. Its open questions are over, though.
      handler.result.then(
        (result) => (this.isWaiting ? this.#leaveHandler() : succeed(result)),
        (error: unknown) => {
          if (!this.isWaiting) return fail(error);
          if (this.#abortReason === undefined) this.#heldError = { error };
          this.#leaveHandler();
        },
      );
    });
  }

  #conclude<Paused>(outcome: Result | Pause, onPause: OnPause<Paused>): MaybePromise<Result | Paused> {
    if (!this.isWaiting) this.#leaveHandler();
    if (outcome instanceof Pause) return onPause(outcome);
    if (outcome?.resultType === InputRequiredResult.resultType)
      return onPause(this.flow.pauseByHand(outcome));
    return this.hasMiddleware ? Serialized.expose(outcome) : outcome;
  }

  #leaveHandler(): void {
    this.mayAsk = false;
    if (this.#handler) this.#handler.first.mayAsk = false;
    this.#flow?.endRun();
  }
}

export const UNSENT = 'The question could not be sent.';

type OnPause<Paused> = (pause: Pause) => MaybePromise<Paused>;

/** The members of a `ctx` that describe one request, and so change while a handler waits. */
const OF_EACH_ROUND = [
  'requestId',
  'meta',
  'clientInfo',
  'clientCapabilities',
  'logLevel',
  'auth',
  'trusted',
  'headers',
  // This changes only in a copy that middleware made. The server's own signal is the same throughout.
  'signal',
] as const;
