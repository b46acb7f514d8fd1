// What is stored of a webhook subscription. Replicas of different releases read each other's records, so a change of
// meaning needs a new version. Times are in milliseconds since the epoch.
import type { DeliveryFailure } from '../../../../../generated/extensions/events/index.js';
import type { Caller } from '../../../../server/index.js';
import type { Data } from '../event-type.js';

export const FORMAT_VERSION = 1;

/** What was asked for. A record exists only once its endpoint has consented. */
export interface WebhookRecord {
  readonly version: typeof FORMAT_VERSION;
  readonly name: string;
  readonly arguments: Data;
  readonly caller: Caller;
  readonly url: string;
  readonly secret: string;
  /** The secret before the last rotation, which signs too for a while. */
  readonly previous?: { readonly secret: string; readonly until: number } | undefined;
  readonly expiresAt: number;
  /** How often it has been refreshed. */
  readonly refreshes: number;
}

/** A message that has been neither acknowledged nor given up. */
export interface PendingMessage {
  readonly id: string;
  /** The event, with the cursors on either side of it. A message with none tells of a gap. */
  readonly event?: { readonly json: string; readonly before: string; readonly after: string };
  readonly createdAt: number;
  attempts: number;
  dueAt: number;
}

/** How far delivery has got. */
export interface Progress {
  readonly version: typeof FORMAT_VERSION;
  /** Every event up to here is pending or settled. */
  cursor: string;
  notBefore?: number | undefined;
  checkedAt: number;
  restsUntil?: number | undefined;
  /** In the order of the events. */
  pending: PendingMessage[];
  /** The `refreshes` of the last record that delivery has seen. */
  refreshes: number;
  /** Set while delivery waits for the next refresh. */
  isSuspended?: boolean;
  /** Set while the subscriber has yet to hear of a gap, and no message about it is pending. */
  owesGap?: boolean;
  /** A cursor from before the earliest loss of which the subscriber has yet to hear. */
  lostAfter?: string | undefined;
  lastDeliveryAt?: number;
  lastError?: DeliveryFailure | undefined;
  failedSince?: number | undefined;
}

/** Throws on what a later release has written. */
export function parseStored<T extends WebhookRecord | Progress>(text: string): T {
  const stored = JSON.parse(text) as T;
  if (stored.version === FORMAT_VERSION) return stored;
  throw new Error(
    `A stored webhook subscription has the format ${String(stored.version)}, and this release of mcpwright reads ${FORMAT_VERSION}.`,
  );
}

/**
 * Returns a cursor that skips no pending event. The oldest of those may carry its own, as `sending`. Only the message
 * that tells of a loss moves past it, since a subscriber that started again from there would never hear of it.
 */
export function watermarkOf({ pending, cursor, lostAfter }: Progress, sending?: PendingMessage): string {
  const tellsOfLoss = sending !== undefined && !sending.event;
  if (lostAfter !== undefined && !tellsOfLoss) return lostAfter;
  const oldest = pending.find(({ event }) => event);
  if (!oldest?.event) return cursor;
  return oldest === sending ? oldest.event.after : oldest.event.before;
}
