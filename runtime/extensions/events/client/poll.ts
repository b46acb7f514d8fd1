import { PollEventsRequest } from '../../../../generated/extensions/events/index.js';
import { sleep, untilAborted } from '../../../util/waits.js';
import type { Session } from './session.js';

/** Polls for as long as that succeeds. It asks for no more while the reader is behind. */
export async function poll(session: Session): Promise<void> {
  const { client, inbox, signal } = session;
  for (;;) {
    const asked = session.resumption();
    const result = await client.request(PollEventsRequest, { ...session.target, ...asked }, session.options);
    const { events, cursor = null, truncated, hasMore, nextPollMs = 0 } = result;
    const { count } = inbox;
    // Only the batch has a cursor, so it is safe to keep only after the last event.
    if (truncated && cursor !== null) inbox.addGap(events.length > 0 ? asked.cursor : cursor);
    for (const event of events) inbox.addEvent(event, event === events.at(-1) ? cursor : asked.cursor);
    inbox.advance(cursor);
    session.accepted(!hasMore);

    // A server that says "more" and gets nowhere must not cause a tight loop.
    const hasMoved = cursor === null ? inbox.count > count : cursor !== asked.cursor;
    if (!hasMore || !hasMoved) await sleep(Math.max(hasMore ? 0 : nextPollMs, session.minPollMs), [signal]);
    if (inbox.isFull) await untilAborted([signal], () => inbox.whenRoom());
  }
}
