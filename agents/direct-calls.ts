import type {
  CallOptions,
  Client,
  ClientCall,
  ClientMiddleware,
  ElicitHandler,
  OutboundCall,
  Transport,
} from '../runtime/client/index.js';
import { answerQuestions } from '../runtime/extension.js';
import { ElicitRequest, InternalError, PROTOCOL_VERSION } from '../runtime/index.js';
import type { Server } from '../runtime/server/index.js';
import { memoryTransport } from '../runtime/testing/index.js';
import { BoundedMap } from '../runtime/util/bounded-map.js';
import { ignore } from '../runtime/util/promises.js';
import { labelQuestion, type ServerState } from './upstream.js';

/** The key in `_meta` under which a call's number passes the front. It is never sent on to a server. */
const CALL = 'mcpwright/call';
/** An error is claimed as soon as its answer arrives. Those of lists never are, and make room for later ones. */
const MAX_UNCLAIMED = 1000;

/** Carries what a user's `onElicit` threw through the front, so that no server is blamed for it. */
export class HandlerFailure extends Error {}

/** A call that is on its way through the front. */
interface Passage {
  readonly options: CallOptions;
  /** The request to the front, once it has been sent. */
  request?: OutboundCall;
}

/**
 * Makes a call through a front server in this process behave like a direct one, by carrying what the protocol does
 * not. A call's timeouts and its `onElicit` reach its server's client, and a `LocalError` or an `OAuthError` comes
 * back as itself.
 */
export class DirectCalls {
  readonly #errors = new BoundedMap<unknown>(MAX_UNCLAIMED);
  readonly #passages = new Map<unknown, Passage>();
  #count = 0;
  #sending: Passage | undefined;

  /** Keeps an error that the front has replaced with a reference. */
  remember(reference: string, error: unknown): void {
    this.#errors.set(reference, error);
  }

  /** Returns the way to the front. Its middleware runs behind the cache, which a call's number would defeat. */
  transportTo(front: Server): Transport {
    const transport = memoryTransport(front);
    return {
      ...transport,
      middleware: this.#enter,
      send: (request) => {
        if (this.#sending) this.#sending.request = request;
        this.#sending = undefined;
        return transport.send(request);
      },
    };
  }

  /** Joins the client of the front to the client of a server that is mounted on it. */
  link(outer: Client, server: ServerState): void {
    // The bridge tells users apart by their handlers, so each of them must keep one and the same.
    const relays = new WeakMap<ElicitHandler, ElicitHandler>();
    function relayTo(onElicit: ElicitHandler): ElicitHandler {
      const relay: ElicitHandler = async (question, { key, signal }) => {
        const requests = { [key]: new ElicitRequest(labelQuestion(question, server.prefix)) };
        try {
          return (await answerQuestions(outer, requests, { onElicit, signal }))[key]!;
        } catch (error) {
          throw new HandlerFailure('The onElicit handler has failed.', { cause: error });
        }
      };
      if (!relays.has(onElicit)) relays.set(onElicit, relay);
      return relays.get(onElicit)!;
    }

    server.client?.use((next) => (call) => {
      const { [CALL]: number, ..._meta } = call.params._meta;
      if (number === undefined) return next(call);
      const { options: given, request } = this.#passages.get(number) ?? {};
      const options = { ...call.options, timeoutMs: given?.timeoutMs, idleTimeoutMs: given?.idleTimeoutMs };
      // An older server's question names no call. Through the front, every call would look like another user's.
      const isOlder = server.revision !== undefined && server.revision !== PROTOCOL_VERSION;
      const { onElicit, manual } = request?.answerer ?? {};
      if (isOlder && call.descriptor.acceptsInput && onElicit && !manual) {
        Object.assign(options, { manual: false, onElicit: relayTo(onElicit) });
        // From here on the server's client keeps the time, since only it knows when the user is thinking.
        void request?.hold(new Promise(ignore));
      }
      return next({ ...call, params: { ...call.params, _meta }, options });
    });
  }

  readonly #enter: ClientMiddleware = (next) => async (call) => {
    const { descriptor, params, options } = call;
    // Other callers may share the front's reading of a list, so no one call's timeouts may end it.
    if (descriptor.items !== undefined) return next(call);
    const [number, passage] = [++this.#count, { options }];
    const onSend: ClientCall['onSend'] = (sent) => {
      call.onSend?.(sent);
      this.#sending = passage;
    };
    this.#passages.set(number, passage);
    try {
      return await next({
        ...call,
        params: { ...params, _meta: { ...params._meta, [CALL]: number } },
        onSend,
      });
    } catch (error) {
      throw this.#claim(error);
    } finally {
      this.#passages.delete(number);
    }
  };

  #claim(error: unknown): unknown {
    const reference = (error instanceof InternalError && /reference (\w+)\)/.exec(error.message)?.[1]) || '';
    const original = this.#errors.get(reference);
    this.#errors.delete(reference);
    return original instanceof HandlerFailure ? original.cause : (original ?? error);
  }
}
