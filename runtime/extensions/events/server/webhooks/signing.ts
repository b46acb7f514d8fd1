import { Webhook } from 'standardwebhooks';
import {
  SUBSCRIPTION_ID_HEADER,
  WEBHOOK_SECRET_PREFIX,
} from '../../../../../generated/extensions/events/index.js';
import { InvalidParamsError } from '../../../../index.js';
import { fromBase64, toUtf8 } from '../../../../util/bytes.js';
import type { Outcome, Poster } from './post.js';

const MIN_SECRET_BYTES = 24;
const MAX_SECRET_BYTES = 64;
const BASE64 = /^(?:[A-Za-z\d+/]{4})*(?:[A-Za-z\d+/]{2}(?:==)?|[A-Za-z\d+/]{3}=?)?$/;

/** Returns what signs with a secret, and throws if it is not one. The secret stays out of the message. */
export function signerOf(secret: string): Webhook {
  const encoded = secret.startsWith(WEBHOOK_SECRET_PREFIX) ? secret.slice(WEBHOOK_SECRET_PREFIX.length) : '';
  const key = fromBase64(encoded.length <= 2 * MAX_SECRET_BYTES && BASE64.test(encoded) ? encoded : '');
  if (key.length >= MIN_SECRET_BYTES && key.length <= MAX_SECRET_BYTES)
    return new Webhook(key, { format: 'raw' });
  throw new InvalidParamsError(
    `The webhook secret must be "${WEBHOOK_SECRET_PREFIX}", followed by ${MIN_SECRET_BYTES} to ${MAX_SECRET_BYTES} random bytes in base64.`,
  );
}

/** Returns the `webhook-id` of a new message. That of a control message names its type. */
export function newMessageId(type?: string): string {
  return `msg_${type ? `${type}_` : ''}${crypto.randomUUID()}`;
}

/** Where a subscription's messages go, and what signs them. */
export interface Endpoint {
  readonly subscriptionId: string;
  readonly url: URL;
  readonly signers: readonly Webhook[];
}

/** Makes one attempt at a message. Each attempt has its own time and signature. */
export function postSigned(
  poster: Poster,
  endpoint: Endpoint,
  messageId: string,
  json: string,
): Promise<Outcome> {
  const now = new Date();
  const body = toUtf8(json);
  const headers = {
    'content-type': 'application/json',
    'webhook-id': messageId,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': endpoint.signers.map((signer) => signer.sign(messageId, now, body)).join(' '),
    [SUBSCRIPTION_ID_HEADER]: endpoint.subscriptionId,
  };
  return poster.post(endpoint.url, headers, body);
}

export function isSuccess(outcome: Outcome): boolean {
  return typeof outcome !== 'string' && outcome.status >= 200 && outcome.status < 300;
}

/** Returns a text's SHA-256 in hex. */
export async function digestOf(text: string): Promise<string> {
  const digest = new Uint8Array(await crypto.subtle.digest('SHA-256', toUtf8(text)));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, '0')).join('');
}
