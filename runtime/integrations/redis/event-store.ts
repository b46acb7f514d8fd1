import type { Job } from 'bullmq';
import type { Redis } from 'ioredis';
import type {
  EventBackend,
  EventServerInfo,
  EventStore,
  LogPage,
  StoredWebhook,
  WebhookLimit,
  WebhookWrite,
} from '../../extensions/events/index.js';
import { InternalError } from '../../index.js';
import { readLimits } from '../../util/limits.js';
import { ignore } from '../../util/promises.js';
import { RedisConfig, WHOLE_MILLISECONDS, type RedisOptions, type RedisTarget } from './config.js';
import { DELIVERIES, EventData, type DeliveryData } from './event-data.js';
import { EventWatcher } from './event-watcher.js';
import { mustSkipVersionCheck, passOn, postpone, QueueWorker, RETRY_MS } from './queue.js';

/** The options of `redisEvents`. */
export interface RedisEventsOptions extends RedisOptions {
  /** How long a replica may be silent before its webhook subscriptions go to another. Default: 30 s. */
  lockMs?: number;
}

/** What is open between `start` and `stop`. */
interface Session {
  readonly data: EventData;
  readonly watcher: EventWatcher;
  worker?: QueueWorker<DeliveryData>;
}

/** The connection of a process that emits and serves nothing, such as a scheduled job. */
interface Emitter {
  readonly data: EventData;
  appends: number;
  timer?: NodeJS.Timeout;
}

/** How long such a process stays connected after its last emit. It can exit only then. */
const LINGER_MS = 200;

class RedisEventStore implements EventStore {
  readonly shared = true;
  readonly #config: RedisConfig;
  readonly #server: EventServerInfo;
  readonly #lockMs: number;
  #session: Session | undefined;
  #emitter: Emitter | undefined;

  constructor(config: RedisConfig, server: EventServerInfo, lockMs: number) {
    this.#config = config;
    this.#server = server;
    this.#lockMs = lockMs;
  }

  start(): void {
    const { report } = this.#server;
    const data = new EventData(
      this.#config,
      this.#server,
      report,
      (redis) => void this.#startWorker(session, redis).catch(report),
    );
    const session: Session = { data, watcher: new EventWatcher(this.#config, this.#server, data) };
    this.#session = session;
  }

  async stop(): Promise<void> {
    const session = this.#session;
    this.#session = undefined;
    session?.watcher.close();
    await session?.worker?.close();
    await session?.data.close();
  }

  async append(name: string, text: string): Promise<void> {
    if (!this.#session) return this.#appendUnserved(name, text);
    await this.#session.data.append(name, text);
    this.#server.onAppend(name);
  }

  async read(name: string, after: string, count: number, bytes: number): Promise<LogPage> {
    return this.#data.read(name, after, count, bytes);
  }

  async readWebhook(id: string): Promise<StoredWebhook | undefined> {
    return this.#data.readWebhook(id);
  }

  async writeWebhook(write: WebhookWrite): Promise<WebhookLimit | undefined> {
    return this.#data.writeWebhook(write);
  }

  async deleteWebhook(id: string): Promise<boolean> {
    return this.#data.deleteWebhook(id);
  }

  get #data(): EventData {
    if (this.#session) return this.#session.data;
    throw new InternalError('The server has shut down.');
  }

  async #appendUnserved(name: string, text: string): Promise<void> {
    const emitter = (this.#emitter ??= {
      data: new EventData(this.#config, this.#server, this.#server.report),
      appends: 0,
    });
    clearTimeout(emitter.timer);
    emitter.appends++;
    try {
      await emitter.data.append(name, text);
    } finally {
      const close = (): void => {
        this.#emitter = undefined;
        emitter.data.close().catch(ignore);
      };
      if (--emitter.appends === 0) emitter.timer = setTimeout(close, LINGER_MS);
    }
  }

  async #startWorker(session: Session, redis: Redis): Promise<void> {
    const skipVersionCheck = await mustSkipVersionCheck(redis);
    if (session !== this.#session) return;
    const { serverName, limits, report } = this.#server;
    const { data } = session;
    // A job lasts for as long as its subscription is healthy, so one replica must be able to hold them all.
    const concurrency = limits.maxWebhooks;
    const settings = {
      serverName,
      report,
      concurrency,
      skipVersionCheck,
      lockMs: this.#lockMs,
      prefix: data.prefix,
      queue: DELIVERIES,
    };
    session.worker = new QueueWorker(this.#config, settings, (job) => this.#process(data, job));
  }

  /** A subscription that waits for a retry is a delayed job, which holds no worker and which any replica may take. */
  async #process(data: EventData, job: Job<DeliveryData>): Promise<void> {
    const claimed = await data.claim(job.data.id, job.id as string).catch(() => postpone(job, RETRY_MS));
    const pause = claimed && (await this.#server.deliver(claimed));
    if (!pause) return;
    if (pause.delayMs <= 0) return passOn(job);
    await postpone(job, Math.ceil(pause.delayMs)).finally(() => {
      pause.woken.then((isWoken) => (isWoken ? job.promote() : undefined)).catch(ignore);
    });
  }
}

/**
 * Returns a backend that keeps events in Redis Streams and retries webhook deliveries on BullMQ, so that any replica
 * can serve any subscriber.
 *
 * @example
 * const extensions = [events({ backend: redisEvents('redis://localhost:6379') })];
 * const server = new Server({ name: 'pager', version: '1.0.0', extensions });
 */
export function redisEvents(redis: RedisTarget, options: RedisEventsOptions = {}): EventBackend {
  const config = new RedisConfig(redis, options);
  const { lockMs } = readLimits({ lockMs: 30_000 }, options, WHOLE_MILLISECONDS);
  return (server) => new RedisEventStore(config, server, lockMs);
}
