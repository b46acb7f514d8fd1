import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import type { RoomLimit, TaskJob, TaskRoom, TaskWrite } from '../../extensions/tasks/index.js';
import { InternalError } from '../../index.js';
import { ignore } from '../../util/promises.js';
import type { RedisConnection } from './connection.js';
import { EpochScript } from './history.js';
import { isPointer, LargeTexts, MAX_WHOLE_BYTES } from './large-texts.js';
import { openQueue } from './queue.js';
import { BATCH, TASK_SCRIPT, type Operation } from './task-script.js';

export const QUEUE = 'jobs';

/** A job is queued before its task's record is written. `revision` is that of the write that it waits for. */
export type JobData = Pick<TaskJob, 'taskId' | 'ticket'> & { readonly revision: number };

/** What the script's `write` is told, beside the limits and the texts. */
interface WriteOptions {
  readonly revision: number;
  readonly recordBytes: number;
  readonly callBytes: number;
  /** It is text, since Lua would write a large number with an exponent. */
  readonly keepMs?: string;
  readonly beginsRound?: boolean;
  readonly onlyCheck?: boolean;
}

type Subject = Partial<Pick<TaskWrite, 'taskId' | 'owner'>>;

/** Reads and writes one server's records and jobs. */
export class TaskData {
  readonly prefix: string;
  readonly #connection: RedisConnection;
  readonly #room: TaskRoom;
  readonly #queue: Queue<JobData>;
  readonly #texts: LargeTexts;
  readonly #script = new EpochScript(TASK_SCRIPT);

  constructor(connection: RedisConnection, redis: Redis, prefix: string, room: TaskRoom) {
    const { maxTasks, maxStoredBytes, callerShare } = room;
    this.prefix = prefix;
    this.#connection = connection;
    this.#room = { maxTasks, maxStoredBytes, callerShare };
    this.#texts = new LargeTexts(connection);
    this.#queue = openQueue(redis, prefix, QUEUE);
  }

  close(): Promise<void> {
    return this.#queue.close();
  }

  read(taskId: string, field: 'record' | 'call'): Promise<string | undefined> {
    return this.#texts.read(this.#keyOf(taskId), field);
  }

  /** Returns all that a worker needs to know of a job's task, in one command. */
  async load(taskId: string): Promise<{ revision: number } & Pick<TaskJob, 'stored' | 'mayHaveRun'>> {
    const [revision, record, call, mayHaveRun] = await this.#run<[number, string, string, number]>('load', {
      taskId,
    });
    const isWhole = record !== '' && !isPointer(record) && !isPointer(call);
    return { revision, stored: isWhole ? { record, call } : undefined, mayHaveRun: mayHaveRun === 1 };
  }

  async hasRoom(owner: string | undefined, bytes: number): Promise<boolean> {
    const options = { revision: 1, recordBytes: bytes, callBytes: 0, onlyCheck: true };
    return (await this.#writeRecord({ owner }, options)) === true;
  }

  /** Queues the job before it writes the record, so a crash in between never leaves a task without a job. */
  async write(write: TaskWrite): Promise<boolean | RoomLimit> {
    const { taskId, revision, job, keepMs, beginsRound } = write;
    let { record, call = '' } = write;
    const [recordBytes, callBytes] = [Buffer.byteLength(record), Buffer.byteLength(call)];
    const options = { revision, recordBytes, callBytes, beginsRound, keepMs: keepMs?.toString() };
    if (Math.max(recordBytes, callBytes) > MAX_WHOLE_BYTES) {
      const verdict = await this.#writeRecord(write, { ...options, onlyCheck: true });
      if (verdict !== true) return verdict;
      if (recordBytes > MAX_WHOLE_BYTES) record = await this.#texts.upload(this.#keyOf(taskId), record);
      if (callBytes > MAX_WHOLE_BYTES) call = await this.#texts.upload(this.#keyOf(taskId), call);
    }
    if (job) await this.#addJob(write, job);
    const written = await this.#writeRecord(write, options, record, call).catch((error: unknown) => {
      if (revision > 1) throw error;
      // A 503 would tell the client that it is safe to call again.
      throw new InternalError('Redis did not confirm the new task, which may or may not run.');
    });
    const needless = written === true ? write.needlessTicket : job?.ticket;
    // A job that stays does nothing when its time comes.
    if (needless) this.#connection.use(() => this.#queue.remove(needless)).catch(ignore);
    return written;
  }

  async release(taskId: string): Promise<void> {
    await this.#run('release', { taskId });
  }

  /** Stops counting the tasks that have expired. */
  async sweep(): Promise<void> {
    while ((await this.#run<number>('sweep', {}, this.#queue.toKey('prioritized'))) >= BATCH);
  }

  /** Notes that a job, which is about to be delayed for `ms`, can go sooner to a replica that has what it needs. */
  async setAside(jobId: string, need: string, ms: number): Promise<void> {
    await this.#run('setAside', {}, need, jobId, ms);
  }

  /** Puts at most so many of the jobs that were set aside back in the queue, of those whose need is met here. */
  async wake(canRun: (need: string) => boolean, most: number): Promise<void> {
    const key = `${this.prefix}:aside`;
    for (const need of await this.#connection.use((redis) => redis.zrangebyscore(key, Date.now(), '+inf'))) {
      if (most <= 0 || !canRun(need)) continue;
      const jobIds = await this.#run<string[]>('takeAside', {}, need, most);
      most -= jobIds.length;
      await Promise.all(jobIds.map((jobId) => this.#promote(jobId, need)));
    }
  }

  async #promote(jobId: string, need: string): Promise<void> {
    const job = await this.#connection.use(() => this.#queue.getJob(jobId));
    // The worker that set the job aside may not have delayed it yet.
    await job?.promote().catch(() => this.setAside(jobId, need, 60_000));
  }

  async #addJob(
    { taskId, revision, owner }: TaskWrite,
    { ticket, delayMs }: NonNullable<TaskWrite['job']>,
  ): Promise<void> {
    // A delayed job ends a wait or has waited already, so it needs no turn.
    const priority =
      delayMs > 0 ? 0 : await this.#run<number>('turn', { owner }, this.#queue.toKey('prioritized'));
    await this.#connection.use(() =>
      this.#queue.add('task', { taskId, ticket, revision }, { jobId: ticket, delay: delayMs, priority }),
    );
  }

  async #writeRecord(
    subject: Subject,
    options: WriteOptions,
    record = '',
    call = '',
  ): Promise<boolean | RoomLimit> {
    const json = JSON.stringify({ ...this.#room, ...options });
    const reply = await this.#run<number | RoomLimit>('write', subject, json, record, call);
    if (typeof reply === 'string') return reply;
    if (!options.onlyCheck) this.#script.witness(reply);
    return reply > 0;
  }

  async #run<Reply>(
    operation: Operation,
    { taskId = '', owner = '' }: Subject,
    ...args: (string | number)[]
  ): Promise<Reply> {
    const { prefix } = this;
    const keys = [`${prefix}:room`, `${prefix}:held`, `${prefix}:released`, this.#keyOf(taskId)];
    const all = [operation, prefix, taskId, owner, Date.now(), ...args];
    return (await this.#connection.use((redis) => this.#script.run(redis, keys, all))) as Reply;
  }

  #keyOf(taskId: string): string {
    return `${this.prefix}:task:${taskId}`;
  }
}
