import { classifyFailure } from '../../runtime/client/extension.js';
import {
  DROPS_LEFTOVER_WORK,
  unavailable,
  type Intake,
  type InboundRequest,
  type ReplySink,
} from '../../runtime/server/extension.js';
import {
  InternalError,
  JSONRPC_VERSION,
  MetaKey,
  PROTOCOL_VERSION,
  type JSONRPCNotification,
  type JSONRPCRequest,
  type JSONRPCResultResponse,
  type Result,
} from '../../runtime/index.js';
import type { Server } from '../../runtime/server/index.js';
import { parseDigits } from '../../runtime/util/digits.js';
import { findNonFinite, stringifyLost } from '../../runtime/util/numbers.js';
import { afterDelay, backOff, onAbort, sleep } from '../../runtime/util/waits.js';
import { membersOf, type Json } from '../older.js';
import { TASKS, type Peer } from './peer.js';

/** Who sent a message, as the transport knows them. */
export type Sender = Pick<ReplySink, 'auth' | 'trusted' | 'headers'>;
/** A way to send messages to the client. */
export type Outlet = Pick<ReplySink, 'notify' | 'unread' | 'onDrain'>;

/** One request that the bridge makes of the server, for an older client. */
export interface Dispatch {
  readonly id: JSONRPCRequest['id'];
  readonly method: string;
  readonly params?: Json;
  readonly peer: Peer;
  readonly sender: Sender;
  readonly takesTasks?: boolean;
  /** Cancels the request. */
  readonly signal: AbortSignal;
  /** The reader whose pace the handler is held to. */
  readonly outlet?: Outlet;
  onNotification?(notification: JSONRPCNotification): void;
  /** Called when the server, and not the handler, has ended a streaming request. */
  onStreamEnd?(stalled: boolean): void;
  /** Receives the way to give up the handler, should it wait for a round that never comes. */
  onStart?(abandon: () => void): void;
}

/** This is the default of `maxBufferedBytes`, which only HTTP has. */
const MAX_KEPT_CHARACTERS = 256 * 1024 * 1024;
const MAX_RETRY_DELAY_MS = 30_000;

/** Whether a request names a revision in its `_meta`, which an older client's never does. */
export function namesRevision({ request }: InboundRequest): boolean {
  return membersOf(request.params?._meta)[MetaKey.protocolVersion] !== undefined;
}

/** Makes a request of the bridge's own again while it fails for a passing reason, since no client could do that. */
export async function retrying<T>(
  request: () => Promise<T>,
  signal: AbortSignal,
  attempts = Infinity,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await request();
    } catch (error) {
      if (attempt >= attempts || classifyFailure(error) !== 'transient') throw error;
      await sleep(backOff(attempt, 100, MAX_RETRY_DELAY_MS), [signal]);
    }
  }
}

/** The bridge's own way into a server, and the limits that all the older clients of one transport share. */
export class Gateway {
  readonly server: Server;
  readonly intake: Intake;
  isClosing = false;
  /** Each call's way to fail, and its end. */
  readonly #calls = new Map<AbortController, Promise<void>>();
  readonly #maxKept: number;
  #keptCharacters = 0;
  #closed: Promise<void> | undefined;

  /** @param maxKept How much text of requests and subscriptions may be in memory at once. */
  constructor(server: Server, maxKept = MAX_KEPT_CHARACTERS) {
    this.#maxKept = maxKept;
    this.server = server;
    this.intake = server.open();
  }

  /** Counts text that stays in memory, and returns the function that ends that. Throws if there is no room. */
  keep(characters: number): () => void {
    if (this.#keptCharacters > 0 && this.#keptCharacters + characters > this.#maxKept)
      throw unavailable(
        'The requests of older clients hold too much memory (maxBufferedBytes). Try again shortly.',
      );
    this.#keptCharacters += characters;
    return () => (this.#keptCharacters -= characters);
  }

  /**
   * Runs a call, or throws if there is no room for it. The server does not count a call that waits for an answer or
   * for a task, so the bridge counts them all.
   */
  admit(characters: number, controller: AbortController, run: () => Promise<void>): void {
    const { maxInFlight } = this.server.limits;
    if (this.isClosing) throw unavailable('The server is shutting down.');
    if (this.#calls.size >= maxInFlight)
      throw unavailable(`The server is at its limit of ${maxInFlight} (maxInFlight). Try again shortly.`);
    const release = this.keep(characters);
    const ended = run().finally(() => {
      release();
      this.#calls.delete(controller);
    });
    this.#calls.set(controller, ended);
  }

  /** Makes a request of this revision. It rejects with the server's error, or with the signal's reason. */
  dispatch(dispatch: Dispatch): Promise<Result> {
    const { id, method, params, peer, sender, signal, outlet, onNotification, onStreamEnd } = dispatch;
    const { capabilities, clientInfo } = peer;
    const _meta = {
      ...membersOf(params?._meta),
      [MetaKey.protocolVersion]: PROTOCOL_VERSION,
      [MetaKey.clientInfo]: clientInfo,
      [MetaKey.clientCapabilities]: dispatch.takesTasks
        ? { ...capabilities, extensions: { ...capabilities.extensions, [TASKS]: {} } }
        : capabilities,
    };
    const message = { jsonrpc: JSONRPC_VERSION, id, method, params: { ...params, _meta } };
    // A number that was lost in parsing must keep its mark, by which the server refuses it.
    const text = findNonFinite(params) ? stringifyLost(message) : JSON.stringify(message);
    // The handler gets a copy, since it may change its arguments, and a later round must repeat them.
    const request = JSON.parse(text) as JSONRPCRequest;

    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      let leftBehind = 0;
      let hasEnded = false;
      const stopWatching = onAbort(signal, () => {
        // The call ends here, but its handler may go on with the text.
        if (running && !hasEnded && !DROPS_LEFTOVER_WORK) leftBehind = text.length;
        this.#keptCharacters += leftBehind;
        running?.cancel('The client cancelled the request.');
        reject(signal.reason);
      });
      const running = this.intake.dispatch(
        { kind: 'request', request, text },
        {
          ...sender,
          // State stays in this process, so it need not fit in a request's body.
          sizeLimit: { bytes: this.server.limits.maxMessageBytes, option: 'maxMessageBytes' },
          unread: () => outlet?.unread() ?? 0,
          onDrain: (callback) => (outlet ? outlet.onDrain(callback) : queueMicrotask(callback)),
          notify: (json) => onNotification?.(JSON.parse(json) as JSONRPCNotification),
          reply(json, _id, error) {
            stopWatching();
            if (error) reject(error);
            else resolve((parseDigits(json) as JSONRPCResultResponse).result);
          },
          endStream: (_id, stalled) => onStreamEnd?.(stalled),
          onHandlerEnd: () => {
            hasEnded = true;
            this.#keptCharacters -= leftBehind;
          },
        },
      );
      if (running) dispatch.onStart?.(() => void running.abandon('The client gave up the call.'));
    });
  }

  /** Refuses new calls, and gives the running ones `shutdownTimeoutMs`. They may need several requests to finish. */
  close(): Promise<void> {
    this.isClosing = true;
    return (this.#closed ??= this.#drain());
  }

  async #drain(): Promise<void> {
    const timer = afterDelay(this.server.limits.shutdownTimeoutMs, () => {
      const error = new InternalError(
        'The server shut down before this request finished (shutdownTimeoutMs).',
      );
      for (const controller of this.#calls.keys()) controller.abort(error);
    });
    await Promise.all(this.#calls.values());
    clearTimeout(timer);
    await this.intake.close();
  }
}
