import {
  InputRequiredResult,
  InternalError,
  type ProtocolError,
  type Result,
} from '../../../generated/index.js';
import { RefusalCode } from '../../protocol/errors.js';
import { exceedsBytes } from '../../util/bytes.js';
import { canonicalJson } from '../../util/json.js';
import { unavailable } from '../failures.js';
import type { ServerConfig } from '../options.js';
import { RequestState } from '../request.js';
import { UNSENT } from '../round.js';
import type { FlowState, Pause } from './flow.js';
import { WaitingRoom } from './waiting-room.js';

/**
 * Carries a flow from one request to the next, in the `requestState` that its client sends back. A mounted server's
 * state travels inside its front's, so only the front seals it.
 */
export class Continuations {
  readonly waitingRoom: WaitingRoom;
  readonly #sealer: ServerConfig['sealer'];

  constructor({ limits, sealer }: ServerConfig) {
    this.waitingRoom = new WaitingRoom(limits);
    this.#sealer = sealer;
  }

  /** Gives a request what its earlier rounds left, or the handler that waits for it. */
  async unseal(request: RequestState, requestState: string): Promise<void> {
    const earlier = request.inherited
      ? (JSON.parse(requestState) as FlowState)
      : await this.#sealer.open<FlowState>(requestState, bindingOf(request));
    const found = earlier.waitingKey === undefined ? earlier : this.waitingRoom.find(earlier.waitingKey);
    request.earlier = found instanceof RequestState ? earlier : found;
    request.waitingKey = request.earlier.waitingKey;
    if (found instanceof RequestState) request.join(found);
    request.signal.throwIfAborted();
  }

  /** Returns the result that ends a round which needs input. */
  async seal({ flow, inputRequests, meta }: Pause, request: RequestState): Promise<Result> {
    try {
      if (request.ended) throw unavailable('The request has been answered already.');
      // A waiting handler has its answers and values in memory, so the client carries only its key.
      const waitingKey = request.isWaiting ? this.waitingRoom.add(request) : undefined;
      const state = waitingKey ? { id: flow.id, requestState: flow.requestState, waitingKey } : flow;
      const requestState = request.inherited ? JSON.stringify(state) : await this.#sealed(state, request);
      return new InputRequiredResult({ inputRequests, requestState, _meta: meta });
    } catch (error) {
      if (request.isWaiting) void request.abandon(UNSENT);
      throw error;
    }
  }

  /** After a refusal over scopes, the client gets them and sends this round again, when the handler no longer waits. */
  noteFailure(request: RequestState, { code }: ProtocolError): void {
    const usedKey = request.waitingKey === undefined ? request.earlier?.waitingKey : undefined;
    if (usedKey && code === RefusalCode.Forbidden)
      this.waitingRoom.keepForReplay(usedKey, request.flow.state);
  }

  /** Throws if the next request would be refused for its size, so that the user is not asked in vain. */
  async #sealed(flow: FlowState, request: RequestState): Promise<string> {
    const state = await this.#sealer.seal(flow, bindingOf(request));
    const { bytes, option } = request.sink.sizeLimit;
    const growth = state.length - (request.params.requestState?.length ?? 0) + ANSWER_BYTES;
    if (!exceedsBytes(request.text, bytes - growth)) return state;
    throw new InternalError(
      `This call needs input, and with its state of ${state.length} bytes the answer would not fit in ${bytes} (${option}).`,
    );
  }
}

/** Room in the next request for the answers. */
const ANSWER_BYTES = 256;

/** Returns what sealed state is tied to: the server, the caller, the method, and its target and arguments. */
function bindingOf({ config, sink, descriptor, text }: RequestState): string {
  const { params } = JSON.parse(text) as { params: Record<string, unknown> };
  const { _meta, inputResponses, requestState, ...target } = params;
  const call = { ...target, arguments: target.arguments ?? {} };
  return canonicalJson([config.info.name, sink.auth?.id, descriptor.method, call]);
}
