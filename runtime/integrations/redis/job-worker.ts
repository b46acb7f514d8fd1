import type { Job } from 'bullmq';
import type { TaskServerInfo } from '../../extensions/tasks/index.js';
import { ignore } from '../../util/promises.js';
import { backOff, sleep } from '../../util/waits.js';
import type { RedisConfig } from './config.js';
import { batchWrites } from './connection.js';
import { HEAD_START_MS, passOn, postpone, QueueWorker, RETRY_MS, type LockSettings } from './queue.js';
import { QUEUE, type JobData, type TaskData } from './task-data.js';

/** How often a job looks for its record, over about 3 minutes, before its writer is taken for dead. */
const MAX_LOOKS = 25;

const MAX_RETRY_MS = 30_000;

/** How often the worker looks for jobs that others have set aside. That also shows whether its connections are alive. */
const TICK_MS = 1000;
const TICKS_PER_SWEEP = 10;

/** Runs this replica's share of the tasks. */
export class JobWorker {
  readonly #server: TaskServerInfo;
  readonly #data: TaskData;
  readonly #worker: QueueWorker<JobData>;
  readonly #ticker: NodeJS.Timeout;
  #ticks = 0;

  constructor(config: RedisConfig, server: TaskServerInfo, data: TaskData, locks: LockSettings) {
    const { serverName, concurrency, report } = server;
    this.#server = server;
    this.#data = data;
    const settings = { ...locks, serverName, concurrency, report, prefix: data.prefix, queue: QUEUE };
    this.#worker = new QueueWorker(config, settings, (job) => this.#process(job));
    this.#ticker = setInterval(() => void this.#tick().catch(ignore), TICK_MS);
  }

  pause(): void {
    this.#worker.pause();
  }

  resume(): void {
    this.#worker.resume();
  }

  close(): Promise<void> {
    clearInterval(this.#ticker);
    return this.#worker.close();
  }

  async #tick(): Promise<void> {
    if (this.#worker.isPaused) return;
    if (this.#ticks++ % TICKS_PER_SWEEP === 0) await this.#data.sweep();
    await this.#data.wake((need) => this.#server.canRun(need), this.#server.concurrency - this.#worker.busy);
  }

  async #process(job: Job<JobData>): Promise<void> {
    const { taskId, ticket } = job.data;
    const load = (): ReturnType<TaskData['load']> =>
      this.#data.load(taskId).catch(() => postpone(job, RETRY_MS));
    let found = await load();
    // The record is usually just behind its job.
    if (found.revision < job.data.revision && job.attemptsStarted === 1)
      found = await sleep(HEAD_START_MS).then(load);
    const { revision, stored, mayHaveRun } = found;
    if (revision < job.data.revision) {
      if (job.attemptsStarted >= MAX_LOOKS) return;
      return postpone(job, Math.min(25 * 2 ** job.attemptsStarted, 10_000));
    }

    let aside: { need: string; ms: number } | undefined;
    const setAside = (need: string, ms: number): void => void (aside = { need, ms });
    const againMs = await this.#server.work({ taskId, ticket, stored, mayHaveRun, setAside });
    // BullMQ's next command completes the job.
    batchWrites(this.#worker.redis);
    if (againMs === undefined) return;
    if (againMs === 0) return passOn(job);
    // A delayed job tends to come back to the worker that delayed it, so every other time it is passed on instead.
    if (job.attemptsStarted % 2 === 1) return passOn(job);
    if (!aside) return postpone(job, backOff(job.attemptsStarted / 2 - 1, againMs, MAX_RETRY_MS));
    await this.#data.setAside(job.id as string, aside.need, aside.ms);
    return postpone(job, aside.ms);
  }
}
