import type { Redis } from 'ioredis';
import type {
  RoomLimit,
  TaskBackend,
  TaskServerInfo,
  TaskStore,
  TaskWrite,
} from '../../extensions/tasks/index.js';
import { InternalError } from '../../index.js';
import { readLimits } from '../../util/limits.js';
import { DONE } from '../../util/promises.js';
import { RedisConfig, WHOLE_MILLISECONDS, type RedisOptions, type RedisTarget } from './config.js';
import { RedisConnection } from './connection.js';
import { JobWorker } from './job-worker.js';
import { mustSkipVersionCheck } from './queue.js';
import { TaskData } from './task-data.js';

/** The options of `redisTasks`. */
export interface RedisTasksOptions extends RedisOptions {
  /** How long a worker may be silent before its tasks go to another. Default: 30 s. */
  lockMs?: number;
}

/** What is open between `start` and `stop`. The keys' prefix is known only once Redis has answered, so some come later. */
interface Session {
  readonly connection: RedisConnection;
  data?: TaskData;
  worker?: JobWorker;
  isPaused: boolean;
}

class RedisStore implements TaskStore {
  readonly shared = true;
  readonly #config: RedisConfig;
  readonly #server: TaskServerInfo;
  readonly #lockMs: number;
  #session: Session | undefined;

  constructor(config: RedisConfig, server: TaskServerInfo, lockMs: number) {
    this.#config = config;
    this.#server = server;
    this.#lockMs = lockMs;
  }

  start(): void {
    if (this.#session) {
      this.#session.isPaused = false;
      return this.#session.worker?.resume();
    }
    const { serverName, report } = this.#server;
    const onUsable = (redis: Redis): void => void this.#setUp(session, redis).catch(report);
    const session: Session = {
      connection: new RedisConnection(this.#config, serverName, report, onUsable),
      isPaused: false,
    };
    this.#session = session;
  }

  pause(): void {
    if (!this.#session) return;
    this.#session.isPaused = true;
    this.#session.worker?.pause();
  }

  async stop(): Promise<void> {
    const session = this.#session;
    this.#session = undefined;
    await session?.worker?.close();
    await session?.data?.close();
    session?.connection.close();
  }

  async read(taskId: string): Promise<string | undefined> {
    return (await this.#data()).read(taskId, 'record');
  }

  async readCall(taskId: string): Promise<string | undefined> {
    return (await this.#data()).read(taskId, 'call');
  }

  async write(write: TaskWrite): Promise<boolean | RoomLimit> {
    return (await this.#data()).write(write);
  }

  async hasRoom(owner: string | undefined, bytes: number): Promise<boolean> {
    return (await this.#data()).hasRoom(owner, bytes);
  }

  async release(taskId: string): Promise<void> {
    return (await this.#data()).release(taskId);
  }

  async #setUp(session: Session, redis: Redis): Promise<void> {
    const { serverName, room } = this.#server;
    const data = new TaskData(session.connection, redis, this.#config.prefixFor(serverName), room);
    session.data = data;
    const skipVersionCheck = await mustSkipVersionCheck(redis);
    if (session !== this.#session) return;
    session.worker = new JobWorker(this.#config, this.#server, data, {
      lockMs: this.#lockMs,
      skipVersionCheck,
    });
    if (session.isPaused) session.worker.pause();
  }

  async #data(): Promise<TaskData> {
    const session = this.#session;
    if (!session) throw new InternalError('The server has shut down.');
    // This waits for the first connection, and throws the usual refusal if there is none.
    if (!session.data) await session.connection.use(() => DONE);
    return session.data as TaskData;
  }
}

/**
 * Returns a backend that keeps tasks in Redis and runs them on BullMQ, so that any replica can read, answer, cancel
 * or run any of them.
 *
 * @example
 * const extensions = [tasks({ backend: redisTasks('redis://localhost:6379') })];
 * const server = new Server({ name: 'orders', version: '1.0.0', extensions });
 */
export function redisTasks(redis: RedisTarget, options: RedisTasksOptions = {}): TaskBackend {
  const config = new RedisConfig(redis, options);
  const { lockMs } = readLimits({ lockMs: 30_000 }, options, WHOLE_MILLISECONDS);
  return (server) => new RedisStore(config, server, lockMs);
}
