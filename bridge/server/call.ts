import { isComplete } from '../../runtime/server/extension.js';
import type * as Tasks from '../../runtime/extensions/tasks/index.js';
import {
  CallToolRequest,
  InputRequiredResult,
  InternalError,
  ListToolsRequest,
  MetaKey,
  ProgressNotification,
  protocolErrorFrom,
  type InputRequests,
  type InputResponses,
  type JSONRPCNotification,
  type JSONRPCRequest,
  type ProgressToken,
  type Result,
} from '../../runtime/index.js';
import { ignore } from '../../runtime/util/promises.js';
import { backOff, sleep } from '../../runtime/util/waits.js';
import { membersOf, OlderMethod, type Json } from '../older.js';
import { retrying, type Dispatch, type Gateway, type Outlet, type Sender } from './gateway.js';
import { TASKS, type Peer } from './peer.js';
import type { Questions } from './questions.js';

const TASK_RESULT: Tasks.CreateTaskResult['resultType'] = 'task';
const GET_TASK: Tasks.GetTaskRequest['method'] = 'tasks/get';
const UPDATE_TASK: Tasks.UpdateTaskRequest['method'] = 'tasks/update';
const CANCEL_TASK: Tasks.CancelTaskRequest['method'] = 'tasks/cancel';

/** An older client sees no rounds, so it cannot end a handler that always wants one more. */
const MAX_ROUNDS = 100;
const FIRST_POLL_MS = 20;
const DEFAULT_POLL_MS = 1000;
/** These take about a minute, in which a task's store may come back. */
const MAX_TASK_ATTEMPTS = 10;

export interface CallSetting {
  readonly gateway: Gateway;
  readonly peer: Peer;
  readonly questions: Questions;
  readonly sender: Sender;
  readonly outlet: Outlet;
  readonly signal: AbortSignal;
  /**
   * Returns a signal that aborts when the call does, and also when no answer to a question can come any more. Few
   * calls ask, and a signal is costly to make.
   */
  readonly askSignal: () => AbortSignal;
}

/** One request of an older client. It takes as many requests to the server as its questions and its task need. */
export class OlderCall {
  readonly #request: JSONRPCRequest;
  readonly #setting: CallSetting;
  #sender: Sender;
  #highestProgress: number | undefined;
  /** Gives up the handler that is waiting for the next round. */
  #abandonHandler: (() => void) | undefined;

  constructor(request: JSONRPCRequest, setting: CallSetting) {
    this.#request = request;
    this.#setting = setting;
    this.#sender = setting.sender;
  }

  /** Resolves to the complete result. */
  async run(): Promise<Result> {
    try {
      return await this.#runRounds();
    } catch (error) {
      this.#abandonHandler?.();
      throw error;
    }
  }

  async #runRounds(): Promise<Result> {
    const { method } = this.#request;
    // The server declares no tasks in the older form, so that member must be ignored. Rounds are the bridge's own.
    const { task, inputResponses, requestState, ...params } = membersOf(this.#request.params);
    let input: Json = {};
    for (let round = 0; round < MAX_ROUNDS; round++) {
      let abandon: (() => void) | undefined;
      const result = await this.#send(
        method,
        { ...params, ...input },
        { onStart: (given) => (abandon = given) },
      );
      this.#abandonHandler = result.resultType === InputRequiredResult.resultType ? abandon : undefined;
      if (isComplete(result)) return result;
      if (result.resultType === TASK_RESULT) return this.#follow(result as unknown as Tasks.Task);
      if (result.resultType !== InputRequiredResult.resultType)
        throw new InternalError(`An older client cannot take the resultType "${result.resultType}".`);

      const { inputRequests = {}, requestState } = result as InputRequiredResult;
      const hasQuestions = Object.keys(inputRequests).length > 0;
      if (!hasQuestions) await sleep(backOff(round, 100, 2000), [this.#setting.signal]);
      input = { inputResponses: hasQuestions ? await this.#ask(inputRequests) : undefined, requestState };
    }
    throw new InternalError(`The server still wanted input after ${MAX_ROUNDS} rounds.`);
  }

  /** A tool that need not be a task runs in its request, where its progress arrives as it happens. */
  get #takesTasks(): boolean {
    const { server } = this.#setting.gateway;
    const { method, params } = this.#request;
    if (!server.hasExtension(TASKS)) return false;
    if (method === CallToolRequest.method) return server.getTool(String(params?.name))?.task !== 'optional';
    return method === ListToolsRequest.method;
  }

  #send(method: string, params: Json, overrides?: Partial<Dispatch>): Promise<Result> {
    const { gateway, peer, outlet, signal } = this.#setting;
    return gateway.dispatch({
      id: this.#request.id,
      method,
      params,
      peer,
      sender: this.#sender,
      takesTasks: this.#takesTasks,
      signal,
      outlet,
      onNotification: (notification) => this.#forward(notification),
      ...overrides,
    });
  }

  /** Progress must rise over the whole call, though a handler that is replayed starts from the beginning. */
  #forward(notification: JSONRPCNotification): void {
    if (notification.method === OlderMethod.log) return;
    if (notification.method === ProgressNotification.method) {
      const progress = Number(notification.params?.progress);
      if (progress <= (this.#highestProgress ?? -Infinity)) return;
      this.#highestProgress = progress;
    }
    this.#setting.outlet.notify(JSON.stringify(notification));
  }

  /** Asks one question at a time, since there is one user. */
  async #ask(requests: InputRequests): Promise<InputResponses> {
    const { questions, peer, outlet, askSignal } = this.#setting;
    const answers = [];
    for (const [key, { params }] of Object.entries(requests)) {
      const { result, sender } = await questions.ask(params, peer.protocolVersion, outlet, askSignal());
      this.#sender = { ...this.#sender, auth: sender.auth };
      answers.push([key, result] as const);
    }
    return Object.fromEntries(answers);
  }

  /** Polls a task to its end. It is cancelled if the call fails first, since nobody else knows its id. */
  async #follow({ taskId, pollIntervalMs = DEFAULT_POLL_MS }: Tasks.Task): Promise<Result> {
    const { gateway, signal } = this.#setting;
    const send = (method: string, params?: Json): Promise<Result> =>
      retrying(() => this.#send(method, { taskId, ...params }), signal, MAX_TASK_ATTEMPTS);
    const answered = new Set<string>();
    let task: Tasks.DetailedTask;
    try {
      for (let polls = 0; ; polls++) {
        await sleep(backOff(polls, FIRST_POLL_MS, Math.max(pollIntervalMs, FIRST_POLL_MS)), [signal]);
        task = (await send(GET_TASK)) as unknown as Tasks.DetailedTask;
        if (task.status !== 'working' && task.status !== 'input_required') break;
        this.#reportStatus(task);
        if (task.status === 'working') continue;
        const open = Object.entries(task.inputRequests).filter(([key]) => !answered.has(key));
        if (open.length === 0) continue;
        await send(UPDATE_TASK, { inputResponses: await this.#ask(Object.fromEntries(open)) });
        for (const [key] of open) answered.add(key);
        polls = 0;
      }
    } catch (error) {
      const timeout = AbortSignal.timeout(gateway.server.limits.shutdownTimeoutMs);
      await this.#send(CANCEL_TASK, { taskId }, { signal: timeout }).catch(ignore);
      throw error;
    }
    if (task.status === 'completed') return task.result as Result;
    throw task.status === 'failed'
      ? protocolErrorFrom(task.error)
      : new InternalError('The task was cancelled.');
  }

  /** Each poll counts as progress, which keeps a client waiting that resets its timeout on progress. */
  #reportStatus({ statusMessage }: Tasks.Task): void {
    const progressToken = membersOf(this.#request.params?._meta)[MetaKey.progressToken] as
      ProgressToken | undefined;
    const { outlet } = this.#setting;
    if (progressToken === undefined || outlet.unread() > 0) return;
    const progress = (this.#highestProgress ?? 0) + 1;
    this.#forward(new ProgressNotification({ progressToken, progress, message: statusMessage }));
  }
}
