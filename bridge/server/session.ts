import {
  CancelledNotification,
  DiscoverRequest,
  InternalError,
  InvalidParamsError,
  InvalidRequestError,
  MethodNotFoundError,
  type DiscoverResult,
  type JSONRPCRequest,
  type ProtocolError,
  type RequestId,
} from '../../runtime/index.js';
import {
  DROPS_LEFTOVER_WORK,
  errorResponse,
  publicError,
  type InboundRequest,
} from '../../runtime/server/extension.js';
import { InFlight } from '../../runtime/util/in-flight.js';
import { quote } from '../../runtime/util/text.js';
import { onAbort, type Timer } from '../../runtime/util/waits.js';
import { inBackground, membersOf, messageText, OlderMethod, type Json } from '../older.js';
import { OlderCall, type CallSetting } from './call.js';
import { Changes } from './changes.js';
import { olderError, olderResult } from './downgrade.js';
import type { Gateway, Outlet, Sender } from './gateway.js';
import { initializeResult, type Peer } from './peer.js';
import { Questions } from './questions.js';

/** The way back for one request. Exactly one of `reply` and `endUnanswered` is called. */
export interface Responder extends Outlet {
  readonly carriesQuestions: boolean;
  reply(json: string, error?: ProtocolError): void;
  endUnanswered(): void;
}

interface Running {
  readonly controller: AbortController;
  readonly asking: AbortController;
  /** Set once the client can no longer be reached. */
  deadline?: Timer;
}

/** The reason of a call that gets no reply. */
const CANCELLED = new InternalError('The client cancelled the request.');

/** What the bridge keeps for one older client: its running calls, its open questions and its subscriptions. */
export class Session {
  readonly peer: Peer;
  readonly questions: Questions;
  readonly changes: Changes;
  readonly #gateway: Gateway;
  readonly #running = new InFlight<unknown, Running>();

  constructor(gateway: Gateway, peer: Peer) {
    this.#gateway = gateway;
    this.peer = peer;
    this.questions = new Questions(gateway.server.limits.stateTtlMs);
    this.changes = new Changes(gateway, peer);
  }

  get isBusy(): boolean {
    return this.#running.size > 0;
  }

  /** Serves a request. Returns the function to call if the connection that it came on breaks. */
  serve({ request, text }: InboundRequest, sender: Sender, responder: Responder): () => void {
    const { id, method } = request;
    const running: Running = { controller: new AbortController(), asking: new AbortController() };
    const { signal } = running.controller;
    const stopAsking = (): void => running.asking.abort(signal.reason);
    const askSignal = (): AbortSignal => {
      if (signal.aborted) stopAsking();
      else onAbort(signal, stopAsking);
      return running.asking.signal;
    };
    if (!responder.carriesQuestions)
      running.asking.abort(
        new InvalidRequestError('To get a question, the Accept header must allow text/event-stream.'),
      );

    const fail = (thrown: unknown): void => {
      if (thrown === CANCELLED) return responder.endUnanswered();
      const error = olderError(method, publicError(thrown, this.#gateway.intake.config));
      responder.reply(errorResponse(error, id), error);
    };
    const run = async (): Promise<void> => {
      this.#running.set(id, running);
      const { peer, questions } = this;
      const setting = {
        gateway: this.#gateway,
        peer,
        questions,
        sender,
        outlet: responder,
        signal,
        askSignal,
      };
      await this.#answer(request, setting)
        .then((result) => messageText(id, { result }))
        .finally(() => {
          this.#running.delete(id);
          clearTimeout(running.deadline);
        })
        .then((json) => (signal.reason === CANCELLED ? fail(CANCELLED) : responder.reply(json)), fail);
    };
    try {
      if (this.#running.get(id)) throw new InvalidRequestError('A request with this id is still running.');
      this.#gateway.admit(text.length, running.controller, run);
    } catch (error) {
      fail(error);
    }
    return () => this.#running.get(id) === running && this.#disconnect(running);
  }

  /** Takes a notification. Returns whether it cancelled a request of this session. */
  cancel(method: string, params: unknown): boolean {
    if (method !== CancelledNotification.method) return false;
    const running = this.#running.get(membersOf(params).requestId as RequestId);
    running?.controller.abort(CANCELLED);
    return running !== undefined;
  }

  /** Lets the running calls finish, unless they need an answer from the client. */
  wrapUp(): void {
    this.changes.close();
    const error = new InternalError('The server shut down before the question was answered.');
    for (const { asking } of this.#running.values()) asking.abort(error);
  }

  /** Cancels everything. */
  end(): void {
    this.changes.close();
    for (const { controller } of this.#running.values()) controller.abort(CANCELLED);
  }

  /**
   * In older revisions a broken connection is no cancellation, so the handler may finish, for a limited time.
   * @see https://modelcontextprotocol.io/specification/2025-11-25/basic/transports#sending-messages-to-the-server
   */
  #disconnect(running: Running): void {
    // workerd would drop the handler without a word, and its place would stay taken.
    if (DROPS_LEFTOVER_WORK) return running.controller.abort(CANCELLED);
    running.asking.abort(CANCELLED);
    const { stateTtlMs } = this.#gateway.server.limits;
    running.deadline = inBackground(stateTtlMs, () => running.controller.abort(CANCELLED));
  }

  async #answer(request: JSONRPCRequest, setting: CallSetting): Promise<Json> {
    const { method, params } = request;
    const { server, intake } = this.#gateway;
    if (method === OlderMethod.ping) return {};
    if (method === OlderMethod.initialize) {
      const discover = { ...request, method: DiscoverRequest.method, params: { _meta: params?._meta } };
      const discovery = await new OlderCall(discover as JSONRPCRequest, setting).run();
      return initializeResult(this.peer, discovery as DiscoverResult, server.info);
    }
    if (method === OlderMethod.subscribe || method === OlderMethod.unsubscribe) {
      const uri = params?.uri;
      if (typeof uri !== 'string') throw new InvalidParamsError(`Invalid params: ${method} needs a uri.`);
      if (method === OlderMethod.unsubscribe) this.changes.unsubscribe(uri);
      else await this.changes.subscribe(uri, setting.sender, setting.signal);
      return {};
    }
    const descriptor = intake.descriptorOf(method);
    if (!descriptor || descriptor.streaming || method === DiscoverRequest.method)
      throw new MethodNotFoundError(`This server has no method ${quote(method)}.`);
    return olderResult(method, await new OlderCall(request, setting).run(), this.peer.protocolVersion);
  }
}
