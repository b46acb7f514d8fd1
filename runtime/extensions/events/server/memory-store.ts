import type {
  EventServerInfo,
  EventStore,
  LogPage,
  StoredWebhook,
  WebhookLimit,
  WebhookWrite,
} from './backend.js';
import { MemoryLog } from './memory-log.js';

interface Webhook {
  readonly id: string;
  readonly owner: string;
  record: string;
  progress: string;
  expiresAt: number;
}

const SWEEP_MS = 60_000;

/** The default store. Its events and subscriptions end with the process. */
export class MemoryStore implements EventStore {
  readonly shared = false;
  readonly #server: EventServerInfo;
  readonly #logs = new Map<string, MemoryLog>();
  readonly #webhooks = new Map<string, Webhook>();
  readonly #countByOwner = new Map<string, number>();
  readonly #jobs = new Map<Webhook, Promise<unknown>>();
  #isStarted = false;
  #sweptAt = 0;

  constructor(server: EventServerInfo) {
    this.#server = server;
  }

  start(): void {
    this.#isStarted = true;
    for (const webhook of this.#webhooks.values()) this.#startJob(webhook);
  }

  async stop(): Promise<void> {
    this.#isStarted = false;
    await Promise.all(this.#jobs.values());
  }

  append(name: string, text: string): void {
    this.#logOf(name).append(text);
    this.#server.onAppend(name);
    // A type that has gone quiet, or has been removed, must give its memory back too.
    const now = Date.now();
    if (now - this.#sweptAt < SWEEP_MS) return;
    this.#sweptAt = now;
    for (const log of this.#logs.values()) log.trim(now);
  }

  async read(name: string, after: string, count: number, bytes: number): Promise<LogPage> {
    return this.#logOf(name).read(after, count, bytes);
  }

  async readWebhook(id: string): Promise<StoredWebhook | undefined> {
    return this.#find(id);
  }

  async writeWebhook({
    id,
    owner,
    record,
    progress,
    ttlMs,
  }: WebhookWrite): Promise<WebhookLimit | undefined> {
    const expiresAt = Date.now() + ttlMs;
    let webhook = this.#find(id);
    if (!webhook) {
      const { maxWebhooks, maxWebhooksPerUser } = this.#server.limits;
      const owned = this.#countByOwner.get(owner) ?? 0;
      if (owned >= maxWebhooksPerUser) return 'maxWebhooksPerUser';
      if (this.#webhooks.size >= maxWebhooks) return 'maxWebhooks';
      this.#countByOwner.set(owner, owned + 1);
      this.#webhooks.set(id, (webhook = { id, owner, record, progress, expiresAt }));
    }
    Object.assign(webhook, { record, expiresAt });
    this.#server.onWebhookChange(id);
    this.#startJob(webhook);
    return undefined;
  }

  async deleteWebhook(id: string): Promise<boolean> {
    const webhook = this.#find(id);
    if (webhook) this.#delete(webhook);
    return webhook !== undefined;
  }

  #logOf(name: string): MemoryLog {
    let log = this.#logs.get(name);
    if (!log) this.#logs.set(name, (log = new MemoryLog(this.#server.limits)));
    return log;
  }

  /** An expired subscription goes when it is next looked for, which its job does in time. */
  #find(id: string): Webhook | undefined {
    const webhook = this.#webhooks.get(id);
    if (!webhook || webhook.expiresAt > Date.now()) return webhook;
    this.#delete(webhook);
    return undefined;
  }

  #delete(webhook: Webhook): void {
    const { id, owner } = webhook;
    if (this.#webhooks.get(id) !== webhook) return;
    this.#webhooks.delete(id);
    const owned = (this.#countByOwner.get(owner) as number) - 1;
    if (owned > 0) this.#countByOwner.set(owner, owned);
    else this.#countByOwner.delete(owner);
    this.#server.onWebhookChange(id);
  }

  #startJob(webhook: Webhook): void {
    if (!this.#isStarted || this.#jobs.has(webhook)) return;
    const job = this.#work(webhook).catch(this.#server.report);
    this.#jobs.set(
      webhook,
      job.finally(() => this.#jobs.delete(webhook)),
    );
  }

  async #work(webhook: Webhook): Promise<void> {
    const isStored = (): boolean => this.#find(webhook.id) === webhook;
    const save = (progress: string): string | undefined => {
      webhook.progress = progress;
      return isStored() ? webhook.record : undefined;
    };
    while (this.#isStarted && isStored()) {
      const pause = await this.#server.deliver({ ...webhook, save, end: () => this.#delete(webhook) });
      if (!pause) return;
      await pause.woken;
    }
  }
}
