import type { WebhookTerminated } from '../../../../../generated/extensions/events/index.js';
import type { ProtocolError } from '../../../../index.js';
import { publicError } from '../../../../server/extension.js';
import { ignore } from '../../../../util/promises.js';
import { sleep, untilAborted } from '../../../../util/waits.js';
import { Alarm } from '../../alarm.js';
import type { DeliveryJob } from '../backend.js';
import { endsSubscription, Reader, type Service } from '../reader.js';
import { isFinal, Outbox } from './outbox.js';
import type { Poster } from './post.js';
import { parseStored, type PendingMessage, type Progress, type WebhookRecord } from './records.js';
import { newMessageId, postSigned, signerOf, type Endpoint } from './signing.js';

/** What all the deliveries of one server share. */
export interface DeliverySettings {
  readonly service: Service;
  readonly poster: Poster;
  readonly retryDelaysMs: readonly number[];
  /** Aborts when the server stops. */
  readonly signal: AbortSignal;
}

/** How many posts one subscription has under way. */
const CONCURRENCY = 10;
/** How long a round goes on starting posts, before it stores what it has done and looks at the record again. */
const ROUND_MS = 1000;
/** How often a cursor is stored that has only moved past other subscribers' events. */
const SAVE_MS = 5000;
/** How long it waits after the type's source, its `authorize` or the log has failed. */
const FAILURE_MS = 5000;
/** The store's clock decides when a subscription has lapsed, and it may run behind this one. */
const MIN_EXPIRY_MS = 250;

/** One worker's turn at a webhook subscription. It stores each message before it posts it, so a crash loses none. */
export class Delivery {
  readonly alarm = new Alarm();
  readonly #settings: DeliverySettings;
  readonly #job: DeliveryJob;
  readonly #outbox: Outbox;
  readonly #reader: Reader;
  #record: WebhookRecord;
  #savedAt = Date.now();
  #hasUnsaved = false;
  /** It starts out true, since a change may have come between the job's loading and this listening. */
  #isRecordStale = true;

  constructor(settings: DeliverySettings, job: DeliveryJob) {
    const progress = parseStored<Progress>(job.progress);
    const record = parseStored<WebhookRecord>(job.record);
    const { cursor, notBefore, checkedAt, restsUntil } = progress;
    this.#settings = settings;
    this.#job = job;
    this.#record = record;
    this.#outbox = new Outbox(progress, settings.retryDelaysMs);
    this.#reader = new Reader(settings.service, {
      name: record.name,
      arguments: record.arguments,
      subscriber: { auth: record.caller, trusted: false },
      cursor,
      notBefore,
      checkedAt,
      restsUntil,
    });
  }

  get name(): string {
    return this.#record.name;
  }

  readonly onEvents = (): void => {
    if (this.#outbox.room > 0) this.alarm.ring();
  };

  readonly onChange = (): void => {
    this.#isRecordStale = true;
    this.alarm.ring();
  };

  /** Delivers until the subscription is over, or until it has to wait for a retry. Returns how long that wait is. */
  async run(): Promise<number | undefined> {
    const { service, signal } = this.#settings;
    const outbox = this.#outbox;
    while (!signal.aborted) {
      let untilReadMs: number;
      try {
        // Shutdown does not wait for a store that is slow to answer.
        untilReadMs = await untilAborted([signal], () => this.#read());
      } catch (thrown) {
        if (signal.aborted) break;
        const error = publicError(thrown, service);
        if (endsSubscription(error)) return this.#terminate(error);
        return (await this.#save())
          ? sleep(FAILURE_MS, [signal]).then(
              () => 0,
              () => 0,
            )
          : undefined;
      }
      const isOld = Date.now() >= Math.min(this.#savedAt + SAVE_MS, this.#record.expiresAt);
      const mustSave = this.#hasUnsaved || this.#isRecordStale || isOld || outbox.progress.pending.length > 0;
      if (mustSave && !(await this.#save())) return undefined;

      const due = outbox.due();
      if (due.length > 0) {
        await this.#post(due);
        continue;
      }
      const untilExpiryMs = Math.max(this.#record.expiresAt - Date.now(), MIN_EXPIRY_MS);
      const waitMs = Math.min(untilReadMs, outbox.untilDueMs, this.#reader.untilCheckMs, untilExpiryMs);
      if (waitMs <= 0) await sleep(0);
      else if (outbox.progress.pending.length > 0) return waitMs;
      else await this.alarm.sleep(waitMs);
    }
    return (await this.#save()) ? 0 : undefined;
  }

  /** Moves new events to the outbox, and returns how long it is until more should be looked for. */
  async #read(): Promise<number> {
    const { room } = this.#outbox;
    if (room === 0) return this.#reader.check(this.#settings).then(() => Infinity);
    const batch = await this.#reader.read(this.#settings, room);
    this.#outbox.add(batch);
    return batch.hasMore ? 0 : (batch.nextPollMs ?? Infinity);
  }

  /** Returns false if the subscription is gone, or has passed to another worker. */
  async #save(): Promise<boolean> {
    const { notBefore, checkedAt, restsUntil } = this.#reader;
    this.#isRecordStale = this.#hasUnsaved = false;
    this.#savedAt = Date.now();
    const record = await this.#job.save(
      JSON.stringify({ ...this.#outbox.progress, notBefore, checkedAt, restsUntil }),
    );
    if (record === undefined) return false;
    this.#record = parseStored(record);
    this.#reader.subscriber = { auth: this.#record.caller, trusted: false };
    this.#outbox.onRefresh(this.#record.refreshes);
    return true;
  }

  async #post(due: PendingMessage[]): Promise<void> {
    const { poster, signal } = this.#settings;
    const endpoint = this.#endpoint();
    const until = Date.now() + ROUND_MS;
    const mayGoOn = (): boolean => !signal.aborted && !this.#isRecordStale && Date.now() < until;
    const lane = async (): Promise<void> => {
      for (let message; mayGoOn() && (message = due.shift());) {
        const outcome = await postSigned(poster, endpoint, message.id, this.#outbox.bodyOf(message));
        // A post that the shutdown has cut short is no fault of the endpoint's.
        if (!signal.aborted || isFinal(outcome)) this.#outbox.settle(message, outcome);
      }
    };
    this.#hasUnsaved = true;
    await Promise.all(Array.from({ length: Math.min(due.length, CONCURRENCY) }, lane));
  }

  /** The notice is retried in this process only. A subscriber who misses it learns the same from its next refresh. */
  async #terminate(error: ProtocolError): Promise<undefined> {
    if (!(await this.#save())) return;
    await this.#job.end();
    const { poster, retryDelaysMs, signal } = this.#settings;
    const message: WebhookTerminated = { type: 'terminated', error: error.toJSON() };
    const id = newMessageId(message.type);
    const tell = async (): Promise<void> => {
      for (const delayMs of [0, ...retryDelaysMs]) {
        await sleep(delayMs, [signal]);
        if (isFinal(await postSigned(poster, this.#endpoint(), id, JSON.stringify(message)))) return;
      }
    };
    tell().catch(ignore);
  }

  #endpoint(): Endpoint {
    const { url, secret, previous } = this.#record;
    const secrets = previous && previous.until > Date.now() ? [secret, previous.secret] : [secret];
    return { subscriptionId: this.#job.id, url: new URL(url), signers: secrets.map(signerOf) };
  }
}
