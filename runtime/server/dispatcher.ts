import * as codecs from '../../generated/codecs.js';
import {
  CACHE_DEFAULTS,
  InputRequiredResult,
  InternalError,
  InvalidParamsError,
  JSONRPC_VERSION,
  MetaKey,
  MethodNotFoundError,
  PROTOCOL_VERSION,
  type JSONRPCRequest,
  type ProtocolError,
  type RequestDescriptor,
  type RequestParams,
  type Result,
} from '../../generated/index.js';
import { requireCapabilities } from '../protocol/capabilities.js';
import { isComplete } from '../protocol/messages.js';
import { exceedsBytes } from '../util/bytes.js';
import { isObject } from '../util/json.js';
import { andThen, isPromise, type MaybePromise } from '../util/promises.js';
import { messageOf, quote } from '../util/text.js';
import { withTimeout } from '../util/waits.js';
import { linkOf, type Context } from './context.js';
import { checkVersion, type InboundRequest } from './envelope.js';
import { errorResponse, publicError, STALLED, unavailable, withStatus } from './failures.js';
import { Continuations } from './input/continuations.js';
import type { Pause } from './input/flow.js';
import type { WaitingRoom } from './input/waiting-room.js';
import type { ServerConfig } from './options.js';
import { createContext } from './plain-context.js';
import { RequestState, silenced, type OpenRequests, type ReplySink } from './request.js';
import { finishResult, notAResult, responseWriter, Serialized } from './results.js';
import type { AroundRun } from './run-tool.js';

/** One request on its way to its handler. To change it, pass on a copy: `next({ ...call, ctx: { ...call.ctx, locals } })`. */
export interface ServerCall {
  readonly method: string;
  /** The method's request class, which tells whether it streams, pages, is read-only and so on. */
  readonly descriptor: RequestDescriptor<unknown, unknown>;
  /** The request's params, which have passed the method's codec. */
  readonly params: RequestParams & Record<string, unknown>;
  readonly ctx: Context;
}

/** The rest of the middleware chain, with the method's handler at its end. */
export type ServerHandler = (call: ServerCall) => Promise<Result>;
/** Wraps every request, for `server.use`. The outer function runs at set-up, and the inner one for each request. */
export interface ServerMiddleware {
  (next: ServerHandler): (call: ServerCall) => MaybePromise<Result>;
  /** Wraps a tool's run outside any request, as in a task. */
  aroundRun?: AroundRun;
}

/** A method and its handler. */
export interface Route<Params = unknown> {
  readonly descriptor: RequestDescriptor<Params, unknown>;
  handle(params: Params, ctx: Context): MaybePromise<Result>;
  /** Throws unless the caller may make this call. It is asked in place of `handle` before a waiting handler goes on. */
  authorize?(params: Params, ctx: Context): MaybePromise<unknown>;
  /** Set where the method is not the protocol's own, so its schema may leave out the `_meta` that every request needs. */
  readonly isExtension?: boolean;
  /** Lets it share its method with another route, which gets the requests that this does not take. */
  takes?(params: Params): boolean;
}

/**
 * Takes each request of a server through its steps: admit, decode, unseal, middleware, handler, seal, encode.
 * A request gets exactly one reply, unless it is cancelled.
 */
export class Dispatcher {
  readonly waitingRoom: WaitingRoom;
  readonly #config: ServerConfig;
  readonly #continuations: Continuations;
  readonly #extensionFor: (resultType: string) => string | undefined;
  readonly #writeResponse: ReturnType<typeof responseWriter>;
  readonly #routes = new Map<string, Route>();
  readonly #middleware: ServerMiddleware[] = [];
  /** How many handlers are running, over all transports, by the limit that they count against. */
  readonly #load = { maxInFlight: 0, maxListenStreams: 0 };
  #chain = (call: ServerCall): MaybePromise<Result> => this.#callHandler(call);

  /** @param extensionFor Returns the id of the extension that adds a `resultType`. */
  constructor(config: ServerConfig, extensionFor: (resultType: string) => string | undefined) {
    this.#continuations = new Continuations(config);
    this.waitingRoom = this.#continuations.waitingRoom;
    this.#config = config;
    this.#extensionFor = extensionFor;
    this.#writeResponse = responseWriter(config.info);
  }

  addRoute<Params>(added: Route<Params>): void {
    const { method } = added.descriptor;
    const known = this.#routes.get(method) as Route<Params> | undefined;
    if (!known) return void this.#routes.set(method, added);
    const [partial, rest] = added.takes ? [added, known] : [known, added];
    if (!partial.takes) throw new TypeError(`The method ${method} already has a handler.`);
    const handle: Route<Params>['handle'] = (params, ctx) =>
      (partial.takes?.(params) ? partial : rest).handle(params, ctx);
    this.#routes.set(method, { ...rest, handle });
  }

  get hasMiddleware(): boolean {
    return this.#middleware.length > 0;
  }

  descriptorOf(method: string): Route['descriptor'] | undefined {
    return this.#routes.get(method)?.descriptor;
  }

  use(middleware: ServerMiddleware): void {
    this.#middleware.push(middleware);
    const handler = (call: ServerCall): MaybePromise<Result> => this.#callHandler(call);
    this.#chain = this.#middleware.reduceRight((next, wrap) => wrap(asServerHandler(next)), handler);
  }

  /** Serves a request. Returns its state if it is still running, and nothing if it has been answered already. */
  dispatch(inbound: InboundRequest, sink: ReplySink, open: OpenRequests): RequestState | undefined {
    const found = this.#routes.get(inbound.request.method);
    const limit = found?.descriptor.streaming ? 'maxListenStreams' : 'maxInFlight';
    let request: RequestState;
    try {
      this.#admit(open, limit);
      request = new RequestState(this.#config, inbound, decode(inbound.request, found), sink);
    } catch (thrown) {
      const error = publicError(thrown, this.#config);
      return void sink.reply(errorResponse(error, inbound.request.id), inbound.request.id, error);
    }

    let outcome: MaybePromise<Result>;
    try {
      outcome = this.#begin(request);
    } catch (error) {
      return void this.#fail(request, error);
    }
    if (!isPromise(outcome)) return void this.#succeed(request, outcome);

    // A handler counts until it ends, even if its client has gone before.
    this.#load[limit]++;
    open.add(request);
    const fail = (error: unknown): void => {
      this.#load[limit]--;
      sink.onHandlerEnd?.();
      this.#fail(request, error);
    };
    const succeed = (result: Result): void => {
      if (request.repaired && !request.ended)
        return void this.#callChainRepaired(request).then(succeed, fail);
      this.#load[limit]--;
      sink.onHandlerEnd?.();
      this.#succeed(request, result);
    };
    outcome.then(succeed, fail);
    return request;
  }

  /**
   * Serves a request that a front has passed on, from its unsealing to its result. The front has admitted it, and will
   * encode what `finish` makes of the result. It throws what a client may see.
   */
  serveNested(
    request: RequestState,
    finish: (result: Result) => MaybePromise<Result> = (result) => result,
  ): MaybePromise<Result> {
    const fail = (thrown: unknown): never => {
      throw this.#fail(request, thrown) ?? thrown;
    };
    const succeed = (result: Result): MaybePromise<Result> => {
      if (request.repaired && !request.ended) return this.#callChainRepaired(request).then(succeed, fail);
      if (!isObject(result)) return fail(notAResult(request.descriptor));
      if (!request.ended) request.reply('');
      return finish(result);
    };
    let outcome: MaybePromise<Result>;
    try {
      if (!this.#routes.has(request.descriptor.method)) throw methodNotFound(request.descriptor.method);
      outcome = this.#begin(request);
    } catch (error) {
      return fail(error);
    }
    return isPromise(outcome) ? outcome.then(succeed, fail) : succeed(outcome);
  }

  /**
   * Runs a request that nobody sent, as the caller of `listener`, to learn whether they may make it. It passes the
   * middleware and the handler, cannot ask for input, and returns or throws as they do.
   */
  async tryAs(listener: RequestState, descriptor: Route['descriptor'], params: object): Promise<Result> {
    const { [MetaKey.progressToken]: _token, ...meta } = listener.params._meta;
    const { elicitation, ...capabilities } = meta[MetaKey.clientCapabilities];
    const _meta = { ...meta, [MetaKey.clientCapabilities]: capabilities };
    const message: JSONRPCRequest = {
      jsonrpc: JSONRPC_VERSION,
      id: listener.id,
      method: descriptor.method,
      params: { ...params, _meta },
    };
    const inbound = { kind: 'request', request: message, text: JSON.stringify(message) } as const;
    const request = new RequestState(
      this.#config,
      inbound,
      { ...descriptor, followUp: true },
      silenced(listener.sink),
    );
    request.inherited = listener.inherited;
    try {
      return await withTimeout(
        Promise.resolve(this.#callChain(request)),
        this.#config.limits.stallTimeoutMs,
        TOO_SLOW,
      );
    } catch (error) {
      request.cancel('The result is not needed.');
      throw error;
    }
  }

  #admit(open: OpenRequests, limit: 'maxInFlight' | 'maxListenStreams'): void {
    const most = this.#config.limits[limit];
    if (open.closing) throw unavailable('The server is shutting down.');
    if (this.#load[limit] >= most)
      throw unavailable(`The server is at its limit of ${most} (${limit}). Try again shortly.`);
  }

  /** State is unsealed before middleware, so that middleware sees the same flow as the handler. */
  #begin(request: RequestState): MaybePromise<Result> {
    const { requestState } = request.params;
    return requestState !== undefined && request.descriptor.acceptsInput
      ? this.#continuations.unseal(request, requestState).then(() => this.#callChain(request))
      : this.#callChain(request);
  }

  #callChain(
    request: RequestState,
    descriptor = request.descriptor,
    params: object = request.params,
  ): MaybePromise<Result> {
    const { id, sink } = request;
    const { method } = descriptor;
    request.hasMiddleware = this.hasMiddleware;
    const ctx = createContext(request, id, method, sink);
    if (request.inherited) Object.assign(ctx.locals, request.inherited.locals);
    return this.#chain({ method, descriptor, params: params as ServerCall['params'], ctx });
  }

  /** Middleware may have rules about arguments, so it must see the repaired ones. To it, this is the model's retry. */
  async #callChainRepaired(request: RequestState): Promise<Result> {
    const params = { ...request.params, arguments: request.repaired };
    request.repaired = undefined;
    request.isRepaired = true;
    return this.#callChain(request, { ...request.descriptor, followUp: true }, params);
  }

  /** The last link of the middleware chain. */
  #callHandler({ method, params, ctx }: ServerCall): MaybePromise<Result> {
    const route = this.#routes.get(method);
    if (!route) throw methodNotFound(method);
    if (!route.descriptor.acceptsInput) return route.handle(params, ctx);
    const request = linkOf<RequestState>(ctx);
    const { waitingKey } = request;
    const seal = (pause: Pause): Promise<Result> => this.#continuations.seal(pause, request);
    if (waitingKey === undefined) return request.run(ctx, () => route.handle(params, ctx), seal);
    return andThen(route.authorize?.(params, ctx), () => {
      request.signal.throwIfAborted();
      const waiting = this.waitingRoom.take(waitingKey);
      request.waitingKey = undefined;
      return request.resume(ctx, waiting, seal);
    });
  }

  #succeed(request: RequestState, outcome: Result): void {
    if (request.ended) return;
    let json: string;
    try {
      json = this.#encode(outcome, request);
    } catch (error) {
      return void this.#fail(request, error);
    }
    request.reply(json);
  }

  #encode(outcome: Result, request: RequestState): string {
    // Notifications were dropped, so a result would hide a loss. A stream's end tells of that by itself.
    if (request.stopped && !request.descriptor.streaming) throw unavailable(STALLED);
    const result = Serialized.textOf(outcome) ?? this.#check(outcome, request);
    const json = this.#writeResponse(result, request.id);
    const { maxMessageBytes } = this.#config.limits;
    if (!exceedsBytes(json, maxMessageBytes)) return json;
    throw new InternalError(`The result is larger than ${maxMessageBytes} bytes (maxMessageBytes).`);
  }

  /** Returns the finished result, and throws if this method may not send it to this client. */
  #check(outcome: Result, request: RequestState): Result {
    const { descriptor, params } = request;
    const result = finishResult(outcome, descriptor);
    if (isComplete(result)) {
      // What rests on one user's answers is never for a cache.
      const restsOnInput = descriptor.cacheable && (request.earlier ?? params.inputResponses);
      return restsOnInput ? { ...result, ...CACHE_DEFAULTS } : result;
    }
    const resultType = String(result.resultType);
    if (resultType === InputRequiredResult.resultType && descriptor.acceptsInput) return result;
    const extension = this.#extensionFor(resultType);
    if (extension === undefined)
      throw new TypeError(`${descriptor.method} cannot have the resultType "${resultType}".`);
    requireCapabilities(params._meta, { extensions: { [extension]: {} } });
    return result;
  }

  #fail(request: RequestState, thrown: unknown): ProtocolError | undefined {
    // A handler that was cancelled or stopped is expected to throw, so its error is not logged.
    if (request.ended) return undefined;
    const wasStopped = request.stopped && (thrown as Error | undefined)?.name === 'AbortError';
    const error = wasStopped
      ? unavailable(messageOf(request.signal.reason))
      : publicError(thrown, this.#config);
    this.#continuations.noteFailure(request, error);
    request.reply(errorResponse(error, request.id), error);
    return error;
  }
}

/** Makes a link of the chain always return a promise, as middleware expects. An async wrapper would add a second. */
function asServerHandler(next: (call: ServerCall) => MaybePromise<Result>): ServerHandler {
  return (call) => {
    try {
      return Promise.resolve(next(call));
    } catch (error) {
      return Promise.reject(error);
    }
  };
}

/** Checks the version, the method and the params, in that order. Returns the method's descriptor. */
function decode(request: JSONRPCRequest, route: Route | undefined): Route['descriptor'] {
  checkVersion(request);
  if (!route) throw methodNotFound(request.method);
  try {
    const params = route.descriptor.params.decode(request.params ?? {});
    if (route.isExtension) codecs.RequestParams.decode(params);
  } catch (error) {
    throw withStatus(new InvalidParamsError(`Invalid params: ${messageOf(error)}`), 400);
  }
  return route.descriptor;
}

function methodNotFound(method: string): ProtocolError {
  return new MethodNotFoundError(`This MCP ${PROTOCOL_VERSION} server has no method ${quote(method)}.`);
}

const TOO_SLOW = /* @__PURE__ */ unavailable('The handler took too long (stallTimeoutMs).');
