import type {
  PollEventsRequestParams,
  PollEventsResult,
} from '../../../../generated/extensions/events/index.js';
import { COMPLETE } from '../../../index.js';
import { NESTED, Serialized } from '../../../server/extension.js';
import type { Context } from '../../../server/index.js';
import { BATCH_EVENTS } from './batch.js';
import { Reader, type Service } from './reader.js';

/** How many batches of the log one poll searches for an event that matches. */
const MAX_BATCHES = 16;

/** Answers a poll. The server keeps nothing between two of them. */
export async function poll(
  service: Service,
  params: PollEventsRequestParams,
  ctx: Context,
): Promise<PollEventsResult> {
  const reader = await Reader.open(service, params, 'poll', ctx);
  const limit = Math.min(params.maxEvents ?? BATCH_EVENTS, BATCH_EVENTS);
  for (let batches = 1; ; batches++) {
    const { events, cursor, truncated, hasMore, nextPollMs } = await reader.read(ctx, limit);
    if (events.length === 0 && hasMore && !truncated && batches < MAX_BATCHES) continue;
    const plain = {
      resultType: COMPLETE,
      cursor,
      truncated,
      hasMore,
      nextPollMs: nextPollMs ?? service.limits.pollIntervalMs,
    };
    const text = `${JSON.stringify(plain).slice(1, -1)},"events":[${events.map(({ json }) => json).join()}]`;
    return Serialized.expose(new Serialized(text, { ...plain, events: NESTED })) as PollEventsResult;
  }
}
