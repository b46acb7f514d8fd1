import type { Queue } from 'bullmq';
import type { Redis } from 'ioredis';
import type {
  DeliveryJob,
  EventServerInfo,
  LogPage,
  StoredWebhook,
  WebhookLimit,
  WebhookWrite,
} from '../../extensions/events/index.js';
import { ignore } from '../../util/promises.js';
import type { RedisConfig } from './config.js';
import { RedisConnection } from './connection.js';
import { EVENT_SCRIPT, type EventOperation } from './event-script.js';
import { openQueue } from './queue.js';

export const DELIVERIES = 'deliveries';

/** A subscription has one job for as long as it lives. The job's own id is the subscription's ticket. */
export interface DeliveryData {
  readonly id: string;
}

type Argument = string | number;
type WithScript = Redis & { mcpwrightEvents(...args: Argument[]): Promise<unknown> };

/** Reads and writes one server's logs, webhook subscriptions and jobs, on one connection. */
export class EventData {
  readonly channel: string;
  readonly #config: RedisConfig;
  readonly #server: EventServerInfo;
  readonly #connection: RedisConnection;
  #queue: Queue<DeliveryData> | undefined;

  /** @param onUsable Called when Redis has first answered, and so the keys' prefix is known. */
  constructor(
    config: RedisConfig,
    server: EventServerInfo,
    report: (error: Error) => void,
    onUsable?: (redis: Redis) => void,
  ) {
    this.channel = `${config.channelFor(server.serverName)}:events`;
    this.#config = config;
    this.#server = server;
    this.#connection = new RedisConnection(config, server.serverName, report, (redis) => {
      redis.defineCommand('mcpwrightEvents', { numberOfKeys: 1, lua: EVENT_SCRIPT });
      this.#queue = openQueue(redis, this.prefix, DELIVERIES);
      onUsable?.(redis);
    });
  }

  get prefix(): string {
    return this.#config.prefixFor(this.#server.serverName);
  }

  async close(): Promise<void> {
    await this.#queue?.close();
    this.#connection.close();
  }

  async append(name: string, text: string): Promise<void> {
    const { retentionMs, maxStoredBytes } = this.#server.limits;
    await this.#run('append', name, text, retentionMs, maxStoredBytes);
  }

  async read(name: string, after: string, count: number, bytes: number): Promise<LogPage> {
    const found = await this.#run<string[]>('read', name, after, count, bytes);
    const entries = Array.from({ length: found.length >> 1 }, (_, index) => ({
      position: found[2 * index + 1] as string,
      text: found[2 * index + 2] as string,
    }));
    return { entries, head: found[0] as string };
  }

  /** Returns the last position of every log, by its type's name. */
  heads(): Promise<Record<string, string>> {
    return this.#connection.use((redis) => redis.hgetall(`${this.prefix}:events:heads`));
  }

  async readWebhook(id: string): Promise<StoredWebhook | undefined> {
    const [record, progress] = await this.#connection.use((redis) =>
      redis.hmget(`${this.prefix}:events:webhook:${id}`, 'record', 'progress'),
    );
    return record && progress ? { record, progress } : undefined;
  }

  /** Every refresh queues the job again, which does nothing if it is there. A crash before that is mended by the client's retry. */
  async writeWebhook({
    id,
    record,
    progress,
    owner,
    ttlMs,
  }: WebhookWrite): Promise<WebhookLimit | undefined> {
    const { maxWebhooks, maxWebhooksPerUser } = this.#server.limits;
    const fresh = crypto.randomUUID();
    const ticket = await this.#run<string>(
      'write',
      id,
      record,
      progress,
      owner,
      fresh,
      ttlMs,
      maxWebhooks,
      maxWebhooksPerUser,
    );
    if (ticket === 'maxWebhooks' || ticket === 'maxWebhooksPerUser') return ticket;
    const queue = this.#queue as Queue<DeliveryData>;
    const job = await this.#connection.use(() => queue.add('deliver', { id }, { jobId: ticket }));
    // It fails unless the job is delayed, as a suspended one is.
    if (ticket !== fresh) job.promote().catch(ignore);
    return undefined;
  }

  async deleteWebhook(id: string): Promise<boolean> {
    return (await this.#run('delete', id)) === 1;
  }

  /** Takes over a subscription, unless it is gone or has been made anew since this ticket. */
  async claim(id: string, ticket: string): Promise<DeliveryJob | undefined> {
    const worker = crypto.randomUUID();
    const found = await this.#run<[string, string] | null>('claim', id, worker, ticket);
    if (!found) return undefined;
    return {
      id,
      record: found[0],
      progress: found[1],
      save: async (progress) => (await this.#run<string | null>('save', id, worker, progress)) ?? undefined,
      end: () => this.#run('delete', id, worker),
    };
  }

  #run<Reply>(operation: EventOperation, subject: string, ...args: Argument[]): Promise<Reply> {
    return this.#connection.use((redis) =>
      (redis as WithScript).mcpwrightEvents(
        `${this.prefix}:events`,
        operation,
        this.channel,
        subject,
        ...args,
      ),
    ) as Promise<Reply>;
  }
}
