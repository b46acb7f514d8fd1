import { Webhook } from 'standardwebhooks';
import * as codecs from '../../../../generated/extensions/events/codecs.js';
import {
  ErrorCode,
  SubscribeEventsRequest,
  UnsubscribeEventsRequest,
  WEBHOOK_SECRET_PREFIX,
  type WebhookVerificationAnswer,
} from '../../../../generated/extensions/events/index.js';
import { receivedError } from '../../../client/extension.js';
import { ProtocolError } from '../../../index.js';
import { toBase64 } from '../../../util/bytes.js';
import { isObject } from '../../../util/json.js';
import { ignore } from '../../../util/promises.js';
import { quote } from '../../../util/text.js';
import { onAbort, withTimeout } from '../../../util/waits.js';
import { Alarm } from '../alarm.js';
import type { Mode, Session } from './session.js';

/** What a delivery is answered with. */
export interface Answer {
  readonly status: number;
  readonly text?: string;
}

const SECRET_BYTES = 32;
const MIN_REFRESH_MS = 250;
/** How long a delivery is held for a reader that is behind. Servers commonly wait five seconds for their answer. */
const HOLD_MS = 3000;
const UNSUBSCRIBE_MS = 5000;

/** One webhook subscription: its secret, its refreshes, and what its deliveries mean. */
export class WebhookMode implements Mode {
  /** The server's name for the subscription, once it has answered. */
  id: string | undefined;
  readonly url: string;
  readonly #session: Session;
  readonly #ttlMs: number;
  readonly #onChange: (change: 'named' | 'closed') => void;
  readonly #secret = WEBHOOK_SECRET_PREFIX + toBase64(crypto.getRandomValues(new Uint8Array(SECRET_BYTES)));
  readonly #verifier = new Webhook(this.#secret);
  readonly #alarm = new Alarm();
  #termination: ProtocolError | undefined;
  #mayExist = false;
  #lapsesAt = Infinity;

  constructor(session: Session, url: string, ttlMs: number, onChange: (change: 'named' | 'closed') => void) {
    this.#session = session;
    this.url = url;
    this.#ttlMs = ttlMs;
    this.#onChange = onChange;
  }

  async run(): Promise<void> {
    const { signal } = this.#session;
    const release = onAbort(signal, this.#alarm.ring);
    try {
      // An earlier run of this program may have left the subscription alive, and the server would then ignore the cursor.
      if (!this.#mayExist) await this.#unsubscribe(signal);
      while (!signal.aborted) {
        await this.#alarm.sleep(await this.#refresh());
        const termination = this.#termination;
        this.#termination = undefined;
        if (termination) throw termination;
      }
    } finally {
      release();
    }
  }

  async close(): Promise<void> {
    // If this fails, the subscription lapses by itself.
    if (this.#mayExist) await this.#unsubscribe(undefined, UNSUBSCRIBE_MS).catch(ignore);
    this.#onChange('closed');
  }

  /** Whether a delivery is recent, and was signed with this subscription's secret. */
  isSigned(body: Uint8Array, headers: Record<string, string>): boolean {
    try {
      this.#verifier.verify(body, headers, { jsonParse: false });
      return true;
    } catch {
      return false;
    }
  }

  /** Takes a delivery that has been verified. Throws if it is none of the protocol's messages. */
  async receive(message: unknown, messageId: string): Promise<Answer> {
    const { inbox } = this.#session;
    if (!isObject(message) || message.type === undefined) {
      const event = codecs.EventOccurrence.decode(message);
      if (inbox.isFull) await withTimeout(inbox.whenRoom(), HOLD_MS, '').catch(ignore);
      if (inbox.isFull) return { status: 503, text: 'The reader is behind.' };
      inbox.addEvent(event, event.cursor);
      return { status: 204 };
    }
    const control = codecs.WebhookControl.decode(message);
    if (control.type === 'verification')
      return {
        status: 200,
        text: JSON.stringify({ challenge: control.challenge } satisfies WebhookVerificationAnswer),
      };
    if (!inbox.isNew(messageId)) return { status: 204 };
    if (control.type === 'gap') inbox.addGap(control.cursor);
    else {
      this.#termination = receivedError(control.error);
      this.#lapsesAt = 0;
      this.#alarm.ring();
    }
    return { status: 204 };
  }

  /** Subscribes or refreshes, and returns how long the next refresh can wait. */
  async #refresh(): Promise<number> {
    const session = this.#session;
    const { client, inbox, target } = session;
    const asked = session.resumption();
    const delivery = { mode: 'webhook', url: this.url, secret: this.#secret };
    this.#mayExist = true;
    const result = await client.request(
      SubscribeEventsRequest,
      { ...target, ...asked, delivery, ttlMs: this.#ttlMs },
      session.options,
    );
    if (this.id !== result.id) {
      this.id = result.id;
      this.#onChange('named');
    }
    // Deliveries that came meanwhile have a later cursor than the result.
    const cursor = inbox.cursor === asked.cursor ? result.cursor : inbox.cursor;
    if (asked.cursor === null && Date.now() > this.#lapsesAt) inbox.addGap(cursor);
    else inbox.advance(cursor, result.truncated);
    const { lastError } = result.deliveryStatus ?? {};
    if (lastError)
      client.warn(`The server fails to deliver ${quote(target.name)} to ${this.url} (${lastError}).`);
    session.accepted();

    this.#lapsesAt = Date.parse(result.refreshBefore ?? '') || Infinity;
    // Half of the time is left for retries, and for clocks that differ.
    return Math.max(Math.min(this.#lapsesAt - Date.now(), this.#ttlMs) / 2, MIN_REFRESH_MS);
  }

  async #unsubscribe(signal: AbortSignal | undefined, timeoutMs?: number): Promise<void> {
    const { client, target, options } = this.#session;
    try {
      await client.request(
        UnsubscribeEventsRequest,
        { ...target, delivery: { url: this.url } },
        { ...options, signal, timeoutMs },
      );
    } catch (error) {
      if (!(error instanceof ProtocolError && error.code === ErrorCode.NotFound)) throw error;
    }
  }
}
