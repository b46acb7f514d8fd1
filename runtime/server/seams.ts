// These functions reach the server through the object or the `ctx` that they are given, and import none of its code.
// An extension with both sides therefore adds no server to a client's bundle.
import type { Result } from '../../generated/index.js';
import { DONE, type MaybePromise } from '../util/promises.js';
import { linkOf, type Context } from './context.js';
import type { FlowState } from './input/flow.js';
import type { RequestState } from './request.js';
import type { Round, WaitingHandler } from './round.js';
import type { ToolRun, ToolRunOutcome } from './run-tool.js';

export const RUN_TOOL = /* @__PURE__ */ Symbol('runTool');

/**
 * Runs one round of a registered tool outside any request, with its validation. Access checks, middleware and
 * wrappers are skipped, since they ran when the call was accepted.
 *
 * @throws A `ProtocolError` that the client may see, or the reason of `run.signal`.
 */
export function runTool(
  server: { [RUN_TOOL](run: ToolRun): Promise<ToolRunOutcome> },
  run: ToolRun,
): Promise<ToolRunOutcome> {
  return server[RUN_TOOL](run);
}

/**
 * Answers the request of the handler that awaits it with what `answer` returns, and moves the handler out of it.
 * The handler is stopped for good, and `runTool` replays it from `flow`, anywhere and later.
 *
 * @param options.mayWait As for `runTool`: the handler waits if it can, and goes on from here in the next run.
 */
export function handOff(
  ctx: Context,
  answer: (flow: FlowState, waiting?: WaitingHandler) => MaybePromise<Result>,
  { mayWait = false } = {},
): Promise<void> {
  const first = linkOf<Round>(ctx);
  const { flow } = first;
  return mayWait && first.mayWait
    ? flow.waitAfter((state) => answer(state, first.current))
    : flow.stop(answer);
}

/** Returns what `runTool` needs to carry on this request's flow, for a wrapper that does not run the handler. */
export function flowStateOf(ctx: Context): FlowState {
  return linkOf<Round>(ctx).flow.state;
}

/** For middleware: whether the client has cancelled or left. `ctx.signal` also aborts for other reasons. */
export function isCancelled(ctx: Context): boolean {
  return linkOf<Round>(ctx).ended;
}

/** Logs an error as the request's server logs its own, and returns the reference that a client may see. */
export function reportError(ctx: Context, error: unknown): string {
  return linkOf<Round>(ctx).config.report(error);
}

/**
 * Like `ctx.notify`, for many notifications of one method that are JSON already. They go out in one write, unchecked.
 *
 * @param paramsTexts Each one's params as compact JSON, without the braces. It has a member, and no `_meta`.
 * @example
 * await notifySerialized(ctx, TickNotification.method, ['"count":1', '"count":2']);
 */
export function notifySerialized(
  ctx: Context,
  method: string,
  paramsTexts: readonly string[],
): Promise<void> {
  const request = linkOf<Round>(ctx).current as Round & Partial<RequestState>;
  // A run outside any request has nobody to tell.
  return (!request.ended && request.notifySerialized?.(method, paramsTexts)) || DONE;
}
