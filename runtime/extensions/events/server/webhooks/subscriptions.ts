import {
  ForbiddenError,
  NotFoundError,
  ResourceExhaustedError,
  UnsupportedError,
  type DeliveryStatus,
  type SubscribeEventsRequestParams,
  type SubscribeEventsResult,
  type UnsubscribeEventsRequestParams,
  type UnsubscribeEventsResult,
} from '../../../../../generated/extensions/events/index.js';
import { InvalidParamsError } from '../../../../index.js';
import { checkMirroredParams, userKeyOf } from '../../../../server/extension.js';
import type { Caller, Context } from '../../../../server/index.js';
import { canonicalJson } from '../../../../util/json.js';
import { quote } from '../../../../util/text.js';
import type { EventStore } from '../backend.js';
import { Reader, type Service } from '../reader.js';
import type { Poster } from './post.js';
import { FORMAT_VERSION, parseStored, watermarkOf, type Progress, type WebhookRecord } from './records.js';
import { digestOf, signerOf } from './signing.js';
import { Verifier } from './verification.js';

/** A shorter grant would only make the client refresh in a tight loop. */
const MIN_TTL_MS = 5000;
/** A grant outlasts the caller's token by less than this, which gives the client time to fetch a new one. */
const TOKEN_GRACE_MS = 60_000;
/** For how long after a rotation the old secret signs too. */
const ROTATION_MS = 5 * 60_000;
/** How much a subscription's key, with its URL and arguments, may take in the store. */
const MAX_KEY_CHARACTERS = 16 * 1024;

function callerOf({ auth }: Context): Caller {
  if (auth) return auth;
  throw new ForbiddenError(
    'Webhooks need an authenticated caller, and this endpoint has no auth. Poll or stream instead.',
  );
}

async function idOf(caller: Caller, params: UnsubscribeEventsRequestParams): Promise<string> {
  const key = canonicalJson([caller.id, params.delivery.url, params.name, params.arguments ?? {}]);
  if (key.length > MAX_KEY_CHARACTERS)
    throw new InvalidParamsError(
      `A webhook's URL and arguments may have ${MAX_KEY_CHARACTERS} characters at most.`,
    );
  return `sub_${(await digestOf(key)).slice(0, 32)}`;
}

function statusOf({ isSuspended, lastDeliveryAt, lastError, failedSince }: Progress): DeliveryStatus {
  const timestamp = (time: number | undefined): string | undefined =>
    time === undefined ? time : new Date(time).toISOString();
  return {
    active: !isSuspended,
    lastDeliveryAt: timestamp(lastDeliveryAt),
    lastError: lastError ?? null,
    failedSince: timestamp(failedSince),
  };
}

/** Serves the requests that start, refresh and stop webhook subscriptions. */
export class WebhookSubscriptions {
  readonly #service: Service;
  readonly #store: EventStore;
  readonly #poster: Poster;
  readonly #verifier: Verifier;

  constructor(service: Service, store: EventStore, poster: Poster) {
    this.#service = service;
    this.#store = store;
    this.#poster = poster;
    this.#verifier = new Verifier(poster);
  }

  async subscribe(params: SubscribeEventsRequestParams, ctx: Context): Promise<SubscribeEventsResult> {
    const caller = callerOf(ctx);
    const reader = await Reader.open(this.#service, params, 'webhook', ctx);
    const { mode = 'webhook', url, secret } = params.delivery;
    if (mode !== 'webhook')
      throw new UnsupportedError(`The delivery mode ${quote(mode)} takes no subscribe.`, {
        feature: 'deliveryMode',
        value: mode,
      });
    const id = await idOf(caller, params);
    const endpoint = { subscriptionId: id, url: this.#poster.checkUrl(url), signers: [signerOf(secret)] };

    const stored = await this.#store.readWebhook(id);
    const earlier = stored && parseStored<WebhookRecord>(stored.record);
    if (!stored) await this.#verifier.verify(caller, endpoint);
    // A live subscription goes on from where it is, whatever cursor the client has.
    const { progress, truncated } = stored
      ? { progress: parseStored<Progress>(stored.progress), truncated: false }
      : await this.#begin(reader, ctx);

    const now = Date.now();
    const ttlMs = this.#grant(params.ttlMs, caller);
    const record: WebhookRecord = {
      version: FORMAT_VERSION,
      name: params.name,
      arguments: params.arguments ?? {},
      caller,
      url,
      secret,
      previous:
        earlier && earlier.secret !== secret
          ? { secret: earlier.secret, until: now + ROTATION_MS }
          : earlier?.previous,
      expiresAt: now + ttlMs,
      refreshes: earlier ? earlier.refreshes + 1 : 0,
    };
    const limit = await this.#store.writeWebhook({
      id,
      owner: userKeyOf(caller),
      record: JSON.stringify(record),
      progress: JSON.stringify(progress),
      ttlMs,
    });
    if (limit) {
      const max = this.#service.limits[limit];
      throw new ResourceExhaustedError(`There may be ${max} webhook subscriptions at most (${limit}).`, {
        limit: 'subscriptions',
        max,
      });
    }
    const refreshBefore = new Date(record.expiresAt).toISOString();
    return {
      id,
      refreshBefore,
      cursor: watermarkOf(progress),
      truncated,
      deliveryStatus: stored && statusOf(progress),
    };
  }

  /** It needs no access to the type, since a caller who has lost that must still be able to stop the deliveries. */
  async unsubscribe(params: UnsubscribeEventsRequestParams, ctx: Context): Promise<UnsubscribeEventsResult> {
    const caller = callerOf(ctx);
    const type = this.#service.types.get(params.name);
    if (type?.isVisibleTo(ctx)) checkMirroredParams(type.headerParams, params.arguments, ctx.headers);
    if (await this.#store.deleteWebhook(await idOf(caller, params))) return {};
    throw new NotFoundError('The caller has no such webhook subscription.', { kind: 'subscription' });
  }

  /** Finds where delivery starts. The subscription's job reads the events themselves again. */
  async #begin(reader: Reader, ctx: Context): Promise<{ progress: Progress; truncated: boolean }> {
    const { notBefore, checkedAt } = reader;
    const { from, truncated } = await reader.read(ctx);
    return {
      progress: { version: FORMAT_VERSION, cursor: from, notBefore, checkedAt, pending: [], refreshes: 0 },
      truncated,
    };
  }

  /** No grant is endless, and none long outlasts the token, since only a refresh shows that the caller still has one. */
  #grant(suggestedMs: number | null | undefined, { expiresAt = Infinity }: Caller): number {
    const tokenMs = Math.max(Math.floor(expiresAt - Date.now()), TOKEN_GRACE_MS);
    return Math.min(Math.max(suggestedMs ?? Infinity, MIN_TTL_MS), tokenMs, this.#service.limits.maxTtlMs);
  }
}
