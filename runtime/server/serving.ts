import type { RequestDescriptor } from '../../generated/index.js';
import type { Dispatcher } from './dispatcher.js';
import type { InboundRequest } from './envelope.js';
import type { ServerConfig } from './options.js';
import { OpenRequests, type ReplySink, type RequestState } from './request.js';

export type RunningRequest = Pick<RequestState, 'id' | 'cancel'>;

/** A transport's way into a server, from `server.open()`. */
export interface Intake {
  readonly config: ServerConfig;
  descriptorOf(method: string): RequestDescriptor<unknown, unknown> | undefined;
  /**
   * Serves a request. Returns the means to cancel it, unless it has been answered already. Where its handler goes on to
   * wait for a round that will never come, `abandon` gives that up.
   */
  dispatch(
    inbound: InboundRequest,
    sink: ReplySink,
  ): (RunningRequest & Pick<RequestState, 'abandon'>) | undefined;
  /** Refuses new requests, ends streams, and waits for the accepted requests for a limited time. */
  close(): Promise<void>;
}

/** What runs for as long as a server has a transport. */
interface Lifetime {
  /** A throw stops the start-up. */
  start(): void;
  stop(): Promise<unknown>;
  /** Called last, unless another transport has opened meanwhile. */
  release(): Promise<unknown>;
}

/** Counts a server's transports. The first to open starts its lifetime, and the last to close stops it. */
export class Serving {
  readonly #config: ServerConfig;
  readonly #dispatcher: Dispatcher;
  readonly #lifetime: Lifetime;
  #open = 0;
  /** Those among the open transports that have not begun to close. */
  #accepting = 0;

  constructor(config: ServerConfig, dispatcher: Dispatcher, lifetime: Lifetime) {
    this.#config = config;
    this.#dispatcher = dispatcher;
    this.#lifetime = lifetime;
  }

  get isActive(): boolean {
    return this.#open > 0;
  }

  open(): Intake {
    const dispatcher = this.#dispatcher;
    if (!this.isActive) this.#lifetime.start();
    this.#open++;
    this.#accepting++;
    dispatcher.waitingRoom.open();
    const requests = new OpenRequests();
    let closed: Promise<void> | undefined;
    return {
      config: this.#config,
      descriptorOf: (method) => dispatcher.descriptorOf(method),
      dispatch: (inbound, sink) => dispatcher.dispatch(inbound, sink, requests),
      close: () => (closed ??= this.#close(requests)),
    };
  }

  async #close(requests: OpenRequests): Promise<void> {
    const { waitingRoom } = this.#dispatcher;
    // Questions are cancelled first, since a running request may need a lock that a waiting handler holds.
    if (--this.#accepting === 0) waitingRoom.close();
    await requests.drain(this.#config.limits.shutdownTimeoutMs);
    if (--this.#open > 0) return;
    await Promise.all([waitingRoom.whenEmpty(), this.#lifetime.stop()]);
    if (!this.isActive) await this.#lifetime.release().catch(this.#config.report);
  }
}
