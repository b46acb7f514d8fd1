import * as codecs from '../../../../../generated/extensions/events/codecs.js';
import {
  CallbackEndpointError,
  ResourceExhaustedError,
  type WebhookVerification,
} from '../../../../../generated/extensions/events/index.js';
import { userKeyOf } from '../../../../server/extension.js';
import type { Caller } from '../../../../server/index.js';
import { BoundedMap } from '../../../../util/bounded-map.js';
import { fromUtf8 } from '../../../../util/bytes.js';
import type { Poster } from './post.js';
import { digestOf, isSuccess, newMessageId, postSigned, type Endpoint } from './signing.js';

const CONSENT_MS = 10 * 60_000;
const MAX_KEPT = 20_000;
const MAX_KEPT_CHARACTERS = 4 * 1024 * 1024;

/** How many challenges may be unanswered in a minute: from one user, and to one host from all users together. */
const WINDOW_MS = 60_000;
const MAX_PER_USER = 30;
const MAX_PER_HOST = 120;

interface Tally {
  count: number;
  readonly until: number;
}

function echoOf(body: Uint8Array): string {
  try {
    return codecs.WebhookVerificationAnswer.decode(JSON.parse(fromUtf8(body))).challenge;
  } catch {
    return '';
  }
}

/** Asks an endpoint whether it wants deliveries, so that nobody can have the server flood a stranger. */
export class Verifier {
  readonly #poster: Poster;
  readonly #consents = new BoundedMap<{ given: Promise<void>; until: number }>(MAX_KEPT, MAX_KEPT_CHARACTERS);
  readonly #unanswered = new BoundedMap<Tally>(MAX_KEPT, MAX_KEPT_CHARACTERS);

  constructor(poster: Poster) {
    this.#poster = poster;
  }

  /** Resolves once the endpoint has consented to this caller's deliveries. One answer serves all of them. */
  verify(caller: Caller, endpoint: Endpoint): Promise<void> {
    const key = JSON.stringify([caller.id, endpoint.url.href]);
    const known = this.#consents.get(key);
    if (known && known.until > Date.now()) return known.given;
    const tallies = [
      this.#tally(userKeyOf(caller), MAX_PER_USER),
      this.#tally(endpoint.url.hostname, MAX_PER_HOST),
    ];
    for (const tally of tallies) tally.count++;
    const given = this.#challenge(endpoint);
    given.then(
      () => tallies.forEach((tally) => tally.count--),
      () => this.#consents.delete(key),
    );
    this.#consents.set(key, { given, until: Date.now() + CONSENT_MS }, key.length);
    return given;
  }

  /** Returns this minute's tally, and throws if it is full. */
  #tally(key: string, max: number): Tally {
    const now = Date.now();
    let tally = this.#unanswered.get(key);
    if (!tally || tally.until <= now)
      this.#unanswered.set(key, (tally = { count: 0, until: now + WINDOW_MS }), key.length);
    if (tally.count < max) return tally;
    const data = { limit: 'verification', max, retryAfterMs: tally.until - now };
    throw new ResourceExhaustedError(
      'Too many webhook challenges have gone unanswered. Try again later.',
      data,
    );
  }

  async #challenge(endpoint: Endpoint): Promise<void> {
    const message: WebhookVerification = { type: 'verification', challenge: crypto.randomUUID() };
    const outcome = await postSigned(
      this.#poster,
      endpoint,
      newMessageId(message.type),
      JSON.stringify(message),
    );
    if (typeof outcome === 'string')
      throw new CallbackEndpointError(`The webhook URL could not be reached (${outcome}).`, {
        reason: outcome,
      });
    // Digests are compared, so that the time taken tells nothing of the challenge.
    if (isSuccess(outcome) && (await digestOf(echoOf(outcome.body))) === (await digestOf(message.challenge)))
      return;
    throw new CallbackEndpointError('The webhook URL did not answer its challenge.', {
      reason: 'challenge_failed',
    });
  }
}
