import type { DeliveryFailure, WebhookGap } from '../../../../../generated/extensions/events/index.js';
import { BATCH_BYTES, membersWithCursor, type Batch } from '../batch.js';
import type { Outcome } from './post.js';
import { watermarkOf, type PendingMessage, type Progress } from './records.js';
import { isSuccess, newMessageId } from './signing.js';

/** How many messages may be pending. Later events wait in the log until there is room. */
const MAX_PENDING = 100;

const GONE = 410;
const TOO_LARGE = 413;

function failureOf(outcome: Outcome): DeliveryFailure {
  if (typeof outcome === 'string') return outcome;
  // The protocol has no category for a redirect.
  return outcome.status >= 500 ? 'http_5xx' : 'http_4xx';
}

/** Whether a message needs no further attempt after this outcome. */
export function isFinal(outcome: Outcome): boolean {
  return isSuccess(outcome) || (typeof outcome !== 'string' && [GONE, TOO_LARGE].includes(outcome.status));
}

/** The rules for one subscription's pending messages: which are due, and what an attempt's outcome does to them. */
export class Outbox {
  readonly progress: Progress;
  readonly #retryDelaysMs: readonly number[];

  constructor(progress: Progress, retryDelaysMs: readonly number[]) {
    this.progress = progress;
    this.#retryDelaysMs = retryDelaysMs;
  }

  /** How many more events it takes. */
  get room(): number {
    const { pending, isSuspended } = this.progress;
    const bytes = pending.reduce((sum, { event }) => sum + (event?.json.length ?? 0), 0);
    return isSuspended || bytes >= BATCH_BYTES ? 0 : Math.max(MAX_PENDING - pending.length, 0);
  }

  /** How long it is until a message is due, which is for ever if none is waiting. */
  get untilDueMs(): number {
    const { pending, isSuspended } = this.progress;
    return isSuspended ? Infinity : Math.min(...pending.map(({ dueAt }) => dueAt)) - Date.now();
  }

  due(): PendingMessage[] {
    const now = Date.now();
    return this.progress.isSuspended ? [] : this.progress.pending.filter(({ dueAt }) => dueAt <= now);
  }

  add({ from, events, cursor, truncated }: Batch): void {
    if (truncated) this.#noteLoss();
    let before = from;
    for (const { json, cursor: after } of events) {
      this.#push(newMessageId(), { json, before, after });
      before = after;
    }
    this.progress.cursor = cursor;
  }

  /** A refresh shows that the subscriber is there, so what had been put off is tried again. */
  onRefresh(refreshes: number): void {
    const { progress } = this;
    if (refreshes === progress.refreshes) return;
    progress.refreshes = refreshes;
    if (progress.isSuspended) for (const message of progress.pending) message.attempts = message.dueAt = 0;
    progress.isSuspended = false;
    if (progress.owesGap) this.#addGap();
  }

  /** The body is written for each attempt, since its cursor depends on what is still pending then. */
  bodyOf(message: PendingMessage): string {
    const cursor = watermarkOf(this.progress, message);
    if (message.event) return `{${membersWithCursor(message.event.json, cursor)}}`;
    return JSON.stringify({ type: 'gap', cursor } satisfies WebhookGap);
  }

  settle(message: PendingMessage, outcome: Outcome): void {
    const { progress } = this;
    const now = Date.now();
    if (isSuccess(outcome)) {
      Object.assign(progress, { lastDeliveryAt: now, lastError: undefined, failedSince: undefined });
      this.#acknowledge(message);
      if (progress.owesGap) this.#addGap();
      return;
    }
    progress.lastError = failureOf(outcome);
    progress.failedSince ??= now;
    // The endpoint has turned the message down on purpose, so it knows that it lacks it.
    if (typeof outcome !== 'string' && outcome.status === GONE) return this.#acknowledge(message);
    if (isFinal(outcome)) return this.#giveUp(message);
    const delayMs = this.#retryDelaysMs[message.attempts++];
    if (delayMs !== undefined) message.dueAt = now + delayMs;
    // An endpoint that has failed a whole outbox is down. Giving up would only lose the events that follow as well.
    else if (this.room === 0 && (progress.lastDeliveryAt ?? 0) < message.createdAt)
      progress.isSuspended = true;
    else this.#giveUp(message);
  }

  #acknowledge(message: PendingMessage): void {
    if (!message.event && !this.progress.owesGap) this.progress.lostAfter = undefined;
    this.#remove(message);
  }

  #giveUp(message: PendingMessage): void {
    if (message.event) this.#noteLoss();
    else this.progress.owesGap = true;
    this.#remove(message);
  }

  /** It is called before the watermark has moved past what is lost. */
  #noteLoss(): void {
    this.progress.lostAfter = watermarkOf(this.progress);
    this.#addGap();
  }

  /** A message that has been tried may have arrived, so it cannot stand for a later gap. */
  #addGap(): void {
    const { progress } = this;
    progress.owesGap = progress.pending.some(({ event }) => !event);
    if (!progress.owesGap) this.#push(newMessageId('gap'));
  }

  #push(id: string, event?: PendingMessage['event']): void {
    this.progress.pending.push({ id, event, createdAt: Date.now(), attempts: 0, dueAt: 0 });
  }

  #remove(message: PendingMessage): void {
    this.progress.pending.splice(this.progress.pending.indexOf(message), 1);
  }
}
