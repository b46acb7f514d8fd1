import { readLimits, WHOLE_NUMBER } from '../../../util/limits.js';
import type { EventBackend } from './backend.js';

/** The limits of a server's events. Each is also an option of `events()`. */
export interface EventLimits {
  /** How long an emitted event is kept for subscribers that are behind. Default: 24 h. */
  retentionMs: number;
  /** How much is kept of each type. Past it the oldest events go, and whoever missed them is told. Default: 32 MiB. */
  maxStoredBytes: number;
  /** How long clients are told to wait between polls, and how often a `source` is read. Default: 1 s. */
  pollIntervalMs: number;
  /** How often a stream's or a webhook's access is checked again. Default: 1 min. */
  recheckMs: number;
  /** The longest that a webhook lasts without a refresh. Default: 10 min, or 24 h with `backend`. */
  maxTtlMs: number;
  /** How many webhook subscriptions there may be. Default: 10,000. */
  maxWebhooks: number;
  /** How many of those one user may have. Default: 1,000. */
  maxWebhooksPerUser: number;
}

/** The options of `events()`. */
export interface EventsOptions extends Partial<EventLimits> {
  /** Where events and webhook subscriptions are kept, such as `redisEvents(url)`. Default: the memory of this process. */
  backend?: EventBackend;
  /** The waits between the attempts to deliver to a webhook. Default: 1 s, 15 s, 2 min and 8 min. */
  retryDelaysMs?: readonly number[];
  /** Origins that a webhook may have although they are plain HTTP, or have no public address. */
  unsafeAllowOrigins?: readonly string[];
}

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

export function readEventLimits(options: EventsOptions): EventLimits {
  const defaults: EventLimits = {
    retentionMs: DAY_MS,
    maxStoredBytes: 32 * 1024 * 1024,
    pollIntervalMs: 1000,
    recheckMs: MINUTE_MS,
    // A server must keep a long-lived subscription across restarts, which memory cannot.
    maxTtlMs: options.backend ? DAY_MS : 10 * MINUTE_MS,
    maxWebhooks: 10_000,
    maxWebhooksPerUser: 1000,
  };
  if (options.retryDelaysMs?.every(WHOLE_NUMBER.fits) === false)
    throw new RangeError(`Each of the option retryDelaysMs must be ${WHOLE_NUMBER.expected}.`);
  return readLimits(defaults, options, WHOLE_NUMBER);
}
