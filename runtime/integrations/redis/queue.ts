// How tasks and events use BullMQ.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DelayedError, Queue, WaitingError, Worker, type Job } from 'bullmq';
import type { Redis } from 'ioredis';
import { ignore } from '../../util/promises.js';
import { MAX_DELAY_MS, sleep, withTimeout } from '../../util/waits.js';
import type { RedisConfig } from './config.js';
import { closeForGood } from './connection.js';

/** How long a worker waits after passing a job on, so that another worker can take it first. */
export const HEAD_START_MS = 50;

export const RETRY_MS = 1000;

/** The longest that BullMQ blocks while it waits for a job. */
const MAX_BLOCK_MS = 10_000;

/** Our own records decide when work has failed, so BullMQ never gives a job up. */
const ALWAYS = 2 ** 31 - 1;

/** Opens a queue on a connection that it does not own. */
export function openQueue<Data>(redis: Redis, prefix: string, name: string): Queue<Data> {
  // A queue sets itself up only once, so it must not need Redis to be there at this moment.
  const queue = new Queue<Data>(name, {
    connection: redis,
    prefix,
    defaultJobOptions: {
      attempts: ALWAYS,
      backoff: { type: 'fixed', delay: RETRY_MS },
      stackTraceLimit: 1,
      removeOnComplete: true,
    },
    skipWaitingForReady: true,
    skipVersionCheck: true,
    skipMetasUpdate: true,
  });
  // These are the connection's errors, which it reports itself.
  queue.on('error', ignore);
  return queue;
}

/** BullMQ reads Redis's version with INFO, and takes no job if that is refused. Without it, delays are whole seconds. */
export function mustSkipVersionCheck(redis: Redis): Promise<boolean> {
  return redis.info('server').then(
    () => false,
    () => true,
  );
}

/** How a worker holds its jobs. */
export interface LockSettings {
  readonly lockMs: number;
  readonly skipVersionCheck: boolean;
}

interface WorkerSettings extends LockSettings {
  readonly serverName: string;
  readonly prefix: string;
  readonly queue: string;
  readonly concurrency: number;
  report(error: unknown): void;
}

/** The jobs whose lock a worker has given up on purpose. */
const handedBack = new WeakSet<Job>();

/** Has a job come back after a while, to any worker. */
export async function postpone(job: Job, ms: number): Promise<never> {
  handedBack.add(job);
  await job.moveToDelayed(Date.now() + ms, job.token);
  throw new DelayedError();
}

/** Puts a job back for another worker. Redis wakes the one that has been idle longest. */
export async function passOn(job: Job): Promise<never> {
  handedBack.add(job);
  await job.moveToWait(job.token);
  await sleep(HEAD_START_MS);
  throw new WaitingError();
}

/** This replica's worker on one queue. It outlasts outages, and closes even while Redis is down. */
export class QueueWorker<Data> {
  readonly redis: Redis;
  #blocking: Redis | undefined;
  readonly #timeoutMs: number;
  readonly #report: WorkerSettings['report'];
  readonly #worker: Worker<Data>;
  readonly #processing = new Map<Promise<void>, Job>();
  /** The errors that have been logged since the last job came. */
  readonly #reported = new Set<string>();
  #resumeTimer: NodeJS.Timeout | undefined;
  #isPaused = false;

  constructor(config: RedisConfig, settings: WorkerSettings, process: (job: Job<Data>) => Promise<void>) {
    const { serverName, lockMs, skipVersionCheck } = settings;
    this.#report = settings.report;
    this.#timeoutMs = config.timeoutMs;
    // BullMQ needs commands that wait for Redis. They are sent again after a silent connection has been replaced.
    const connect = (mayBlockMs: number): Redis =>
      config
        .connect(serverName, {
          maxRetriesPerRequest: null,
          enableOfflineQueue: true,
          autoResendUnfulfilledCommands: true,
          socketTimeout: Math.min(mayBlockMs + 2 * config.timeoutMs, MAX_DELAY_MS),
        })
        .on('error', ignore);
    // BullMQ blocks on a copy of the connection, which is rightly silent for longer.
    this.redis = Object.assign(connect(0), { duplicate: () => (this.#blocking = connect(MAX_BLOCK_MS)) });
    this.#worker = new Worker<Data>(settings.queue, (job) => this.#track(job, process(job)), {
      connection: this.redis,
      prefix: settings.prefix,
      skipVersionCheck,
      concurrency: settings.concurrency,
      lockDuration: lockMs,
      // A dead worker's job is found within two checks of its lock's end.
      stalledInterval: Math.ceil(lockMs / 6),
      maxStalledCount: ALWAYS,
      runRetryDelay: RETRY_MS,
    });
    this.#worker.on('error', (error: NodeJS.ErrnoException) => {
      if (this.#isOfReleasedLock(error)) return;
      // The store reports an outage once. Here it would come with every attempt to reconnect.
      if (this.redis.status === 'ready' && error.code === undefined) this.#backOff(error);
    });
  }

  get isPaused(): boolean {
    return this.#isPaused;
  }

  /** How many jobs it is working on. */
  get busy(): number {
    return this.#processing.size;
  }

  pause(): void {
    this.#isPaused = true;
    clearTimeout(this.#resumeTimer);
    void this.#worker.pause(true);
  }

  resume(): void {
    this.#isPaused = false;
    void this.#worker.resume();
  }

  /** Waits a while for running jobs, and then forces the close. BullMQ's graceful close waits for Redis for ever. */
  async close(): Promise<void> {
    this.pause();
    // A paused worker that is waiting for a job would still take one, and hold its lock after the close.
    if (this.#blocking) {
      closeForGood(this.#blocking);
      this.#blocking.stream?.destroy();
    }
    const settle = async (): Promise<void> => {
      do {
        await Promise.allSettled(this.#processing.keys());
        // By the next turn BullMQ has sent its last commands, which are answered before the ping.
        await nextTurn();
        if (this.redis.status === 'ready') await this.redis.ping();
        await nextTurn();
        // It may have asked for a job just before the pause.
      } while (this.#processing.size > 0);
    };
    // A job that is left unsettled comes to another worker as stalled.
    await withTimeout(settle(), this.#timeoutMs, 'The jobs did not settle.').catch(ignore);
    await this.#worker.close(true);
    for (const redis of [this.redis, this.#blocking]) if (redis) closeForGood(redis);
  }

  /** BullMQ renews a job's lock until its processor has returned, and so complains of one that was just handed back. */
  #isOfReleasedLock({ message }: Error): boolean {
    const id = /^could not renew lock for job (.*)/.exec(message)?.[1];
    return (
      id !== undefined && ![...this.#processing.values()].some((job) => job.id === id && !handedBack.has(job))
    );
  }

  /** Pauses for a moment after Redis refuses a command, as at its `maxmemory`. BullMQ would retry at once. */
  #backOff({ message }: Error): void {
    if (!this.#reported.has(message)) this.#report(new Error(`BullMQ: ${message}`));
    this.#reported.add(message);
    if (this.#isPaused) return;
    this.pause();
    this.#resumeTimer = setTimeout(() => this.resume(), RETRY_MS);
  }

  #track(job: Job, work: Promise<void>): Promise<void> {
    this.#reported.clear();
    this.#processing.set(work, job);
    return work.finally(() => this.#processing.delete(work));
  }
}
