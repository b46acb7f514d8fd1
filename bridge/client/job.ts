import * as codecs from '../../generated/codecs.js';
import type { Answerer } from '../../runtime/client/extension.js';
import type { OutboundCall } from '../../runtime/client/index.js';
import {
  ElicitRequest,
  InputRequiredResult,
  JSONRPC_VERSION,
  LocalError,
  ProgressNotification,
  type ElicitRequestParams,
  type ElicitResult,
  type Result,
} from '../../runtime/index.js';
import { ignore } from '../../runtime/util/promises.js';
import { untilAborted, type Timer } from '../../runtime/util/waits.js';
import { inBackground, membersOf, type Json } from '../older.js';
import type { Waiter } from './wire.js';

/** How long a job waits for its caller's next round. This is as long as our own servers keep state. */
const PARKED_MS = 10 * 60_000;
const QUESTION_KEY = 'question';
/** Every job ends with this reason, since a new error would cost each call a stack trace. */
const ENDED = /* @__PURE__ */ new LocalError('aborted', 'The call has ended.');

/** The jobs that wait for a round, by the `requestState` that each gave out. */
export type ParkedJobs = Map<unknown, Job>;

/**
 * One call of this client, for as long as an older server works on it. A call with `manual: true` ends its round at a
 * question while the server's request goes on, so one job may outlast several rounds.
 */
export class Job implements Waiter {
  readonly method: string;
  readonly answerer: Answerer;
  /** Set when the caller gives the call up, which the server may not heed. */
  wasCancelled = false;
  readonly #over = new AbortController();
  readonly #parked: ParkedJobs;
  /** The questions that wait for a round to carry them to a manual caller, or for the round that answers them. */
  readonly #questions = new Map<
    string,
    { question: ElicitRequestParams; answer(result: ElicitResult): void }
  >();
  #round: OutboundCall | undefined;
  #finish: ((round: OutboundCall) => void) | undefined;
  #parkedTimer: Timer | undefined;
  #asked = 0;
  #holds = 0;
  #releaseTimers: () => void = ignore;

  constructor(round: OutboundCall, parked: ParkedJobs) {
    this.method = round.method;
    this.answerer = round.answerer!;
    this.#round = round;
    this.#parked = parked;
  }

  /** Aborts when the job is over, for whatever reason. */
  get signal(): AbortSignal {
    return this.#over.signal;
  }

  keepAlive(): void {
    this.#round?.keepAlive();
  }

  /** A login and a question may overlap, and the timers stand still until the last of them ends. */
  hold<T>(work: Promise<T>): Promise<T> {
    if (this.#holds++ === 0)
      void this.#round?.hold(new Promise<void>((resolve) => (this.#releaseTimers = resolve)));
    return work.finally(() => --this.#holds === 0 && this.#releaseTimers());
  }

  notify(method: string, params: Json): void {
    const round = this.#round;
    const own = method === ProgressNotification.method ? { ...params, progressToken: round?.id } : params;
    round?.receive({ jsonrpc: JSONRPC_VERSION, method, params: own });
  }

  succeed(result: Result): void {
    this.#end((round) => round.receive({ jsonrpc: JSONRPC_VERSION, id: round.id, result }));
  }

  fail(error: unknown): void {
    this.#end((round) => round.fail(error));
  }

  cancel(): void {
    this.wasCancelled = true;
    this.fail(new LocalError('aborted', 'The call was aborted.'));
  }

  /**
   * Puts a question to whoever answers for this call.
   * @param isOwn Whether the question is certain to be this call's, and so counts against its limit.
   */
  async ask(question: ElicitRequestParams, signal: AbortSignal, isOwn: boolean): Promise<ElicitResult> {
    const { manual, maxInputRounds } = this.answerer;
    if (isOwn && ++this.#asked > maxInputRounds)
      throw new LocalError(
        'limit',
        `The server asked more than ${maxInputRounds} questions (maxInputRounds).`,
      );
    const key = `${QUESTION_KEY}${this.#asked}`;
    if (!manual) return (await this.answerer.ask({ [key]: new ElicitRequest(question) }, signal))[key]!;
    const answered = (): Promise<ElicitResult> =>
      new Promise((answer) => {
        this.#questions.set(key, { question, answer });
        this.#endRound();
      });
    return untilAborted([signal], answered).finally(() => this.#questions.delete(key));
  }

  /** Goes on in the caller's next round. A question that the round does not answer is asked again. */
  resume(round: OutboundCall, inputResponses: unknown): void {
    clearTimeout(this.#parkedTimer);
    this.#round = round;
    for (const [key, { answer }] of this.#questions) {
      const response = membersOf(inputResponses)[key];
      if (!codecs.ElicitResult.is(response)) continue;
      this.#questions.delete(key);
      answer(response);
    }
    this.#endRound();
  }

  #end(finish: (round: OutboundCall) => void): void {
    if (this.#finish) return;
    this.#finish = finish;
    this.#over.abort(ENDED);
    this.#endRound();
  }

  /** Ends the present round, if there is an outcome or a question to end it with. */
  #endRound(): void {
    const round = this.#round;
    if (!round || (!this.#finish && this.#questions.size === 0)) return;
    this.#round = undefined;
    if (this.#finish) return this.#finish(round);

    const requestState = crypto.randomUUID();
    this.#parked.set(requestState, this);
    this.#parkedTimer = inBackground(PARKED_MS, () => {
      this.#parked.delete(requestState);
      this.cancel();
    });
    const questions = [...this.#questions].map(
      ([key, { question }]) => [key, new ElicitRequest(question)] as const,
    );
    const result = new InputRequiredResult({ inputRequests: Object.fromEntries(questions), requestState });
    round.receive({ jsonrpc: JSONRPC_VERSION, id: round.id, result });
  }
}
