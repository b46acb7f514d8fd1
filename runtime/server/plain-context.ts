import { MetaKey, type RequestId } from '../../generated/index.js';
import { requireCapabilities } from '../protocol/capabilities.js';
import { DONE } from '../util/promises.js';
import { LINK, type Context } from './context.js';
import type { Question } from './input/question.js';
import type { Round } from './round.js';

/** What a transport, or whoever runs a tool outside a request, knows of the caller. */
export type CallerFacts = Pick<Context, 'trusted'> & Partial<Pick<Context, 'auth' | 'headers'>>;

/**
 * The `ctx` of a round. Its members hold nothing of the server's, so it is safe to log, and they are all its own, so
 * that `{ ...ctx }` keeps them. It is a class only because V8 defines accessors on an object literal four times slower.
 */
class PlainContext implements Context {
  readonly #round: Round;
  declare readonly signal: AbortSignal;
  declare readonly flowId: string;
  readonly requestId;
  readonly method;
  readonly meta;
  readonly clientInfo;
  readonly clientCapabilities;
  readonly logLevel;
  readonly auth;
  readonly trusted;
  readonly headers;
  readonly locals = {};
  readonly inputResponses;
  readonly requestState;

  // These are fields, and are not assigned. V8 puts a function that is assigned straight to a property in the old heap,
  // from where it keeps its request alive. Seeing that, V8 may then allocate all later requests there too.
  readonly progress: Context['progress'] = (update) => {
    this.#round.current.sendProgress(update);
    return DONE;
  };
  readonly notify: Context['notify'] = (notification) =>
    this.#round.current.ended ? DONE : this.#round.current.notify(notification);
  readonly ask = ((key: string, question: Question) =>
    this.#round.flow.ask(key, question, this.#round.mayAsk)) as Context['ask'];
  readonly once: Context['once'] = (key, compute) => this.#round.flow.once(key, compute);
  readonly requireCapabilities: Context['requireCapabilities'] = (required) =>
    requireCapabilities(this.#round.current.params._meta, required);
  readonly [LINK] = (): Round => this.#round;

  static readonly #signal: PropertyDescriptor & ThisType<PlainContext> = {
    enumerable: true,
    get(): AbortSignal {
      return this.#round.signal;
    },
  };

  static readonly #flowId: PropertyDescriptor & ThisType<PlainContext> = {
    enumerable: true,
    get(): string {
      return this.#round.flow.id;
    },
  };

  constructor(round: Round, requestId: RequestId, method: string, caller: CallerFacts) {
    const meta = round.params._meta;
    this.#round = round;
    this.requestId = requestId;
    this.method = method;
    this.meta = meta;
    this.clientInfo = meta[MetaKey.clientInfo];
    this.clientCapabilities = meta[MetaKey.clientCapabilities];
    this.logLevel = meta[MetaKey.logLevel];
    this.auth = caller.auth;
    this.trusted = caller.trusted;
    this.headers = caller.headers;
    this.inputResponses = round.inputResponses;
    this.requestState = round.earlier?.requestState;
    Object.defineProperty(this, 'signal', PlainContext.#signal);
    Object.defineProperty(this, 'flowId', PlainContext.#flowId);
  }
}

/** Returns the `ctx` of a round. */
export function createContext(
  round: Round,
  requestId: RequestId,
  method: string,
  caller: CallerFacts,
): Context {
  return new PlainContext(round, requestId, method, caller);
}
