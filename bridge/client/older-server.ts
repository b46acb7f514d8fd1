import type { OutboundCall } from '../../runtime/client/index.js';
import {
  CallToolRequest,
  COMPLETE,
  DiscoverRequest,
  ElicitRequest,
  InputRequiredResult,
  InvalidParamsError,
  ListToolsRequest,
  LocalError,
  ProtocolError,
  SubscriptionsListenRequest,
  type Result,
  type SubscriptionFilter,
} from '../../runtime/index.js';
import { canonicalJson, isObject } from '../../runtime/util/json.js';
import { membersOf, OlderCode, type Json } from '../older.js';
import { Job, type ParkedJobs } from './job.js';
import { Listen } from './listen.js';
import { mayAsk } from './server-requests.js';
import { Session, type Handshake } from './session.js';
import { followTask, runsTasks, TaskTools } from './task-tools.js';
import { initializeParams, newerError, newerQuestion, olderParams } from './upgrade.js';
import { SessionOver, type Waiter, type Wire, type WireEvents } from './wire.js';

export type OpenWire = (events: WireEvents, headers: OutboundCall['headers']) => Wire;

interface Connection {
  readonly session: Session;
  readonly taskTools: TaskTools;
}

/** Past this many sessions, the one that has been idle longest is ended. */
const MAX_SESSIONS = 100;
/** These headers differ from call to call, and say nothing of who is calling. */
const PER_CALL_HEADER = /^(mcp-param-|traceparent$|tracestate$|baggage$)/i;
/** The state of a round that asked the user to open the pages that an error named. */
const AFTER_URLS = 'urls';

export function paramsOf(call: OutboundCall): Json {
  return membersOf((JSON.parse(call.json) as Json).params);
}

/**
 * Returns the round that asks the user to open pages, if the error is an older server's way to demand that.
 * @see https://modelcontextprotocol.io/specification/2025-11-25/client/elicitation#url-elicitation-required-error
 */
function askForUrls(error: unknown, job: Job): Result | undefined {
  const { onElicit, manual } = job.answerer;
  if (!(error instanceof ProtocolError) || error.code !== OlderCode.UrlQuestionsRequired) return undefined;
  const { elicitations } = membersOf(error.data);
  if (!Array.isArray(elicitations) || elicitations.length === 0 || !mayAsk(job) || !(onElicit ?? manual))
    return undefined;
  const questions = elicitations.map(
    (each, at) => [`url${at + 1}`, new ElicitRequest(newerQuestion(each))] as const,
  );
  return new InputRequiredResult({ inputRequests: Object.fromEntries(questions), requestState: AFTER_URLS });
}

/** An older server, as a transport of this revision. It opens sessions as they are needed. */
export class OlderServer {
  readonly #openWire: OpenWire;
  readonly #isHttp: boolean;
  /** A call's own headers may hold another user's credentials, so each set of them has a session. The newest is last. */
  readonly #connections = new Map<string, Connection>();
  readonly #parked: ParkedJobs = new Map();
  #closed: LocalError | undefined;

  constructor(openWire: OpenWire, isHttp: boolean) {
    this.#openWire = openWire;
    this.#isHttp = isHttp;
  }

  /** Returns the job that serves a round: a new one, or the one that is waiting for it. */
  jobFor(round: OutboundCall, onFailure: (error: unknown) => void): Job {
    const params = paramsOf(round);
    const { requestState, inputResponses } = params;
    const parked = this.#parked.get(requestState);
    if (parked?.method === round.method) {
      this.#parked.delete(requestState);
      parked.resume(round, inputResponses);
      return parked;
    }
    const job = new Job(round, this.#parked);
    this.#run(round, params, job).then(
      (result) => job.succeed(result),
      (error: unknown) => {
        onFailure(error);
        job.fail(newerError(error, params));
      },
    );
    return job;
  }

  /** Opens the call's session if need be, and waits for its handshake. */
  async connect(call: OutboundCall, params: Json, waiter: Waiter): Promise<Connection & Handshake> {
    const connection = this.#connectionFor(call, params);
    const { session } = connection;
    try {
      return { ...connection, ...(await session.ready(waiter)) };
    } catch (error) {
      // A request that hangs on HTTP must not hold up later calls. On stdio, the server may only be slow to start.
      if (this.#isHttp && !session.isAwaited && session.wire.revision === undefined) void session.end(error);
      throw error;
    }
  }

  /** Ends every session. */
  async disconnect(): Promise<void> {
    const sessions = [...this.#connections.values()].map(({ session }) => session);
    this.#connections.clear();
    for (const job of this.#parked.values()) job.cancel();
    this.#parked.clear();
    await Promise.all(
      sessions.map((session) => session.end(new LocalError('closed', 'The session is closed.'))),
    );
  }

  close(): Promise<void> {
    this.#closed = new LocalError('closed', 'The transport is closed.');
    return this.disconnect();
  }

  #connectionFor(call: OutboundCall, params: Json): Connection {
    if (this.#closed) throw this.#closed;
    const given = Object.entries((this.#isHttp && call.headers) || {});
    const headers = Object.fromEntries(given.filter(([name]) => !PER_CALL_HEADER.test(name)));
    const key = canonicalJson(headers);
    let connection = this.#connections.get(key);
    this.#connections.delete(key);
    if (!connection || connection.session.isOver) {
      this.#makeRoom();
      const session = new Session(
        (events) => this.#openWire(events, headers),
        initializeParams(membersOf(params._meta), call.answerer?.manual === true),
      );
      connection = { session, taskTools: new TaskTools(session) };
    }
    this.#connections.set(key, connection);
    return connection;
  }

  #makeRoom(): void {
    for (const [key, { session }] of this.#connections) {
      if (this.#connections.size < MAX_SESSIONS) return;
      if (!session.isIdle && !session.isOver) continue;
      this.#connections.delete(key);
      void session.end(new LocalError('closed', 'The session was idle.'));
    }
  }

  async #run(round: OutboundCall, params: Json, job: Job): Promise<Result> {
    const { requestState, inputResponses } = params;
    if (requestState !== undefined && requestState !== AFTER_URLS)
      throw new InvalidParamsError(
        'The requestState has been used already, or its call has ended. Start the request again.',
      );
    if (
      requestState &&
      Object.values(membersOf(inputResponses)).some((it) => membersOf(it).action !== 'accept')
    )
      throw new LocalError(
        'aborted',
        'The server needs a page to be opened first, and the user did not agree.',
      );
    try {
      // The server ran nothing in a session that was over, so any request is safe to send in a new one.
      return await this.#serve(round, params, job).catch((error: unknown) =>
        error instanceof SessionOver && !round.streaming
          ? this.#serve(round, params, job)
          : Promise.reject(error),
      );
    } catch (error) {
      return askForUrls(error, job) ?? Promise.reject(error);
    }
  }

  async #serve(round: OutboundCall, params: Json, job: Job): Promise<Result> {
    const { method } = round;
    const connection = await this.connect(round, params, job);
    const { session, taskTools, discovery } = connection;
    if (method === DiscoverRequest.method) return structuredClone(discovery);
    if (method === SubscriptionsListenRequest.method) {
      const filter = params.notifications as SubscriptionFilter;
      return new Listen(session, job, round.id).run(filter, discovery.capabilities, this.#isHttp);
    }
    // Many servers send their questions on the stream that belongs to no request.
    if (session.takesQuestions && mayAsk(job)) await session.wire.watch(job.signal);
    const asTask =
      method === CallToolRequest.method &&
      runsTasks(connection) &&
      (await taskTools.needsTask(String(params.name), job));
    const sent = olderParams(params);
    let result = await session.request(method, asTask ? { ...sent, task: {} } : sent, job);
    if (asTask && isObject(result.task)) result = await followTask(session, result.task, job);
    if (method === ListToolsRequest.method && runsTasks(connection)) taskTools.learn(result);
    return { ...result, resultType: COMPLETE };
  }
}
