import {
  CancelledNotification,
  MetaKey,
  ProgressNotification,
  type DiscoverResult,
  type Result,
} from '../../runtime/index.js';
import { InFlight } from '../../runtime/util/in-flight.js';
import { ignore } from '../../runtime/util/promises.js';
import { onAbort, untilAborted } from '../../runtime/util/waits.js';
import { inBackground, membersOf, messageText, OlderMethod, type Json } from '../older.js';
import { Job } from './job.js';
import { mayAsk, ServerRequests } from './server-requests.js';
import { discoveryFrom, revisionOf } from './upgrade.js';
import { SessionOver, type Waiter, type Wire, type WireEvents } from './wire.js';

/** Ids start far above the client's own, since its discovery may still be waiting on the same stream. */
let nextId = 1_000_000_000;

/** A server may ignore a cancellation and still ask. For this long, its question cannot go to another user's call. */
const CANCELLED_KEPT_MS = 60_000;

export interface Handshake {
  readonly discovery: DiscoverResult;
  /** The server's capabilities in its own revision's form. */
  readonly capabilities: Json;
}

/** Hears of a session's notifications that belong to no request. */
export interface Listener {
  onNotification(method: string, params: Json): void;
  onGap(error: unknown): void;
}

/** One session with an older server, from its handshake to its end. */
export class Session {
  readonly wire: Wire;
  readonly listeners = new Set<Listener>();
  /** Whether the handshake told the server that it may ask questions. */
  readonly takesQuestions: boolean;
  readonly #ended = new AbortController();
  readonly #serverRequests: ServerRequests;
  readonly #handshake: Promise<Handshake>;
  readonly #awaitingHandshake = new Set<Waiter>();
  /** The jobs that have a request out, by its id. That id is its progress token too. */
  readonly #jobs = new InFlight<unknown, Job>();
  /** How many calls have come to this session, and have not ended. */
  #calls = 0;
  #hasShakenHands = false;
  #login: Promise<unknown> | undefined;
  #closing: Promise<void> | undefined;

  constructor(openWire: (events: WireEvents) => Wire, initialize: Json) {
    this.takesQuestions = membersOf(initialize.capabilities).elicitation !== undefined;
    this.wire = openWire({
      onMessage: (message, relatedId) => this.#receive(message, relatedId),
      onGap: (error) => this.listeners.forEach((listener) => listener.onGap(error)),
      onEnd: (error) => void this.end(error),
    });
    this.#serverRequests = new ServerRequests(this.wire);
    this.#handshake = this.#shakeHands(initialize);
    this.#handshake.catch((error: unknown) => this.end(error));
  }

  get isOver(): boolean {
    return this.#ended.signal.aborted;
  }

  get isIdle(): boolean {
    return this.#calls === 0;
  }

  get isAwaited(): boolean {
    return this.#awaitingHandshake.size > 0;
  }

  /** Waits for the handshake, which all calls share, under the call's own timers. The call's signal tells of its end. */
  ready(waiter: Waiter): Promise<Handshake> {
    waiter.signal.throwIfAborted();
    this.#calls++;
    onAbort(waiter.signal, () => this.#calls--);
    if (this.#hasShakenHands) return this.#handshake;
    this.#awaitingHandshake.add(waiter);
    if (this.#login) void waiter.hold(this.#login);
    return untilAborted([waiter.signal], () => this.#handshake).finally(() =>
      this.#awaitingHandshake.delete(waiter),
    );
  }

  /** Makes a request. Where the waiter is a job, progress and questions reach it meanwhile. */
  async request(method: string, params: Json, waiter: Waiter): Promise<Result> {
    if (this.isOver) throw new SessionOver(this.#ended.signal.reason);
    const id = nextId++;
    const meta = membersOf(params._meta);
    const sent =
      MetaKey.progressToken in meta ? { ...params, _meta: { ...meta, [MetaKey.progressToken]: id } } : params;
    if (waiter instanceof Job) this.#track(id, waiter);
    return this.wire.request({ id, method, json: messageText(id, { method, params: sent }) }, waiter);
  }

  end(reason: unknown): Promise<void> {
    if (this.isOver) return this.#closing ?? Promise.resolve();
    this.#ended.abort(reason);
    for (const listener of this.listeners) listener.onGap(reason);
    return (this.#closing = this.wire.close());
  }

  /** A task's progress and questions come after the response to its request, so the id lasts as long as the job. */
  #track(id: number, job: Job): void {
    if (job.signal.aborted) return;
    this.#jobs.set(id, job);
    const forget = (): void => void this.#jobs.delete(id);
    onAbort(job.signal, () =>
      job.wasCancelled && mayAsk(job) ? inBackground(CANCELLED_KEPT_MS, forget) : forget(),
    );
  }

  /** @see https://modelcontextprotocol.io/specification/2025-11-25/basic/lifecycle#initialization */
  async #shakeHands(params: Json): Promise<Handshake> {
    const everyone: Waiter = {
      signal: this.#ended.signal,
      keepAlive: () => this.#awaitingHandshake.forEach((waiter) => waiter.keepAlive()),
      hold: (work) => {
        const login = (this.#login = work.catch(ignore).then(() => (this.#login = undefined)));
        for (const waiter of this.#awaitingHandshake) void waiter.hold(login);
        return work;
      },
    };
    const result = await this.request(OlderMethod.initialize, params, everyone);
    const discovery = discoveryFrom(result);
    this.wire.revision = revisionOf(discovery);
    await this.wire.post(messageText(undefined, { method: OlderMethod.initialized }));
    this.#hasShakenHands = true;
    return { discovery, capabilities: membersOf(result.capabilities) };
  }

  #receive(message: Json, relatedId: number | undefined): void {
    const method = String(message.method);
    const params = membersOf(message.params);
    const related = this.#jobs.get(relatedId);
    if (message.id !== undefined) {
      const jobs =
        relatedId === undefined ? [...new Set(this.#jobs.values())].filter(mayAsk) : related ? [related] : [];
      return void this.#serverRequests.serve(message, jobs);
    }
    if (method === ProgressNotification.method)
      return this.#jobs.get(params.progressToken)?.notify(method, params);
    if (method === CancelledNotification.method) return this.#serverRequests.withdraw(params.requestId);
    for (const listener of this.listeners) listener.onNotification(method, params);
  }
}
