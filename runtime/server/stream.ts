import {
  CancelledNotification,
  InvalidRequestError,
  type ProtocolError,
  type RequestId,
} from '../../generated/index.js';
import type { Caller } from '../protocol/caller.js';
import { InFlight } from '../util/in-flight.js';
import { readEnvelope, type Inbound } from './envelope.js';
import { errorResponse, STALLED } from './failures.js';
import type { ReplySink } from './request.js';
import type { Intake, RunningRequest } from './server.js';

/** Where a stream's messages go. */
export interface StreamOutput extends Pick<ReplySink, 'unread' | 'onDrain'> {
  send(json: string): void;
  /** Sends now what is being gathered. */
  flush?(): void;
}

/** Sees each message of a stream before the server does, and may serve it in the server's place. */
export interface StreamInterceptor {
  /** Returns true if it has taken the message. */
  receive(inbound: Inbound): boolean;
  /** The peer has gone. */
  cancelAll(): void;
  /** Serving ends. Shutdown waits for this. */
  close(): Promise<void>;
}

/**
 * The server's end of a two-way stream that many requests share, as on stdio. Ids tell the requests apart, and a
 * notification cancels one.
 */
export class ServerStream implements ReplySink {
  readonly isShared = true;
  readonly auth: Caller | undefined;
  readonly trusted: boolean;
  readonly sizeLimit: ReplySink['sizeLimit'];
  interceptor: StreamInterceptor | undefined;
  readonly #intake: Intake;
  readonly #output: StreamOutput;
  readonly #running = new InFlight<RequestId, RunningRequest>();

  /** @param auth The verified caller. Without one, the peer is trusted and needs no scopes. */
  constructor(intake: Intake, output: StreamOutput, auth?: Caller) {
    this.#intake = intake;
    this.#output = output;
    this.sizeLimit = { bytes: intake.config.limits.maxMessageBytes, option: 'maxMessageBytes' };
    this.auth = auth;
    this.trusted = auth === undefined;
  }

  /** Takes one message from the client. */
  receive(text: string): void {
    const inbound = readEnvelope(text, this.#intake.config.limits.maxDepth);
    if (this.interceptor?.receive(inbound)) return;
    if (inbound.kind === 'invalid') return this.refuse(inbound.error, inbound.id);
    if (inbound.kind === 'notification') {
      const { method, params } = inbound;
      if (method !== CancelledNotification.method || !CancelledNotification.params.is(params)) return;
      return this.#cancel(params.requestId, params.reason ?? 'The client cancelled the request.');
    }
    const { id } = inbound.request;
    if (this.#running.get(id)) {
      return this.refuse(new InvalidRequestError('A request with this id is still running.'), id);
    }
    const running = this.#intake.dispatch(inbound, this);
    if (running) this.#running.set(id, running);
  }

  /** Answers a message that never became a request. */
  refuse(error: ProtocolError, id?: RequestId): void {
    this.#output.send(errorResponse(error, id));
  }

  /** Cancels every request, as when the peer has gone. */
  cancelAll(): void {
    this.interceptor?.cancelAll();
    for (const { id } of this.#running.values()) this.#cancel(id, 'The client has gone.');
  }

  unread(): number {
    return this.#output.unread();
  }

  onDrain(callback: () => void): void {
    this.#output.onDrain(callback);
  }

  notify(json: string, more = false): void {
    this.#output.send(json);
    // The handler may go on without yielding, and progress is of no use late.
    if (!more) this.#output.flush?.();
  }

  reply(json: string, id: RequestId | undefined): void {
    if (id !== undefined) this.#running.delete(id);
    this.#output.send(json);
  }

  /** @see https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/cancellation */
  endStream(requestId: RequestId, stalled: boolean): void {
    const reason = stalled ? STALLED : 'The server ended the subscription.';
    this.notify(JSON.stringify(new CancelledNotification({ requestId, reason })));
  }

  #cancel(id: RequestId, reason: string): void {
    const running = this.#running.get(id);
    this.#running.delete(id);
    running?.cancel(reason);
  }
}
