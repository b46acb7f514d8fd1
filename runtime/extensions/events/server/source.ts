// Reads an upstream that has a cursor of its own. That cursor moves only by whole pages, so a client's cursor holds it
// together with the id of the last event that the client has had of the page.
import { BATCH_EVENTS, MAX_BATCH_BYTES, Occurrence, type Batch } from './batch.js';
import type { SourceRequest } from './declaration.js';
import type { Data, EventType } from './event-type.js';

type Place = readonly [cursor: string, lastEventId?: string];

/** No source is read more often than this, whatever it asks for. */
const MIN_POLL_MS = 10;

function parsePlace(cursor: string): Place | undefined {
  try {
    const place: unknown = JSON.parse(cursor);
    return Array.isArray(place) && typeof place[0] === 'string' ? (place as unknown as Place) : undefined;
  } catch {
    return undefined;
  }
}

/** An id marks a place in the page, so it may stand there only once. Clients would drop its copies anyway. */
function withoutCopies<Event extends { eventId: string }>(events: readonly Event[]): Event[] {
  const ids = new Set<string>();
  return events.filter(({ eventId }) => !ids.has(eventId) && ids.add(eventId));
}

/** Returns what follows a client's cursor. An event that cannot be sent is logged, and leaves a gap. */
export async function readSource(
  type: EventType,
  args: Data,
  request: SourceRequest,
  { pollIntervalMs, report }: { pollIntervalMs: number; report: (error: unknown) => unknown },
): Promise<Batch> {
  const [start, lastEventId] = (request.cursor !== undefined && parsePlace(request.cursor)) || [];
  const page = await type.inTime('source', request.signal, (signal) =>
    type.options.source?.(args, { ...request, cursor: start, signal }),
  );
  if (typeof page?.cursor !== 'string' || !Array.isArray(page.events))
    throw new TypeError(
      `The source of "${type.name}" must return { events, cursor }, with a string for the cursor.`,
    );
  const cursor = JSON.stringify([page.cursor]);
  const nextPollMs = Number.isFinite(page.nextPollMs)
    ? Math.max(Math.ceil(page.nextPollMs as number), MIN_POLL_MS)
    : pollIntervalMs;
  if (start === undefined)
    return {
      from: cursor,
      events: [],
      cursor,
      truncated: request.cursor !== undefined,
      hasMore: false,
      nextPollMs,
    };

  const found = withoutCopies<(typeof page.events)[number]>(page.events);
  const had = found.findIndex(({ eventId }) => eventId === lastEventId && eventId !== undefined) + 1;
  // A client that is partway through the page has been told of its gap.
  let truncated = page.truncated === true && had === 0;
  const events: Occurrence[] = [];
  let bytes = 0;
  for (const event of found.slice(had)) {
    const last = events.at(-1);
    if (last && (events.length === BATCH_EVENTS || bytes >= MAX_BATCH_BYTES))
      return {
        from: request.cursor as string,
        events,
        cursor: last.cursor,
        truncated,
        hasMore: true,
        nextPollMs,
      };
    const { data, eventId = '', timestamp } = event;
    const after = event === found.at(-1) ? cursor : JSON.stringify([start, eventId]);
    try {
      if (request.notBefore && timestamp !== undefined && new Date(timestamp) < request.notBefore)
        truncated = true;
      else {
        const json = await type.write(data, { eventId, timestamp });
        events.push(new Occurrence(json, after));
        bytes += json.length;
      }
    } catch (error) {
      report(error);
      truncated = true;
    }
  }
  const from = events.length > 0 ? (request.cursor as string) : cursor;
  return {
    from,
    events,
    cursor,
    truncated,
    hasMore: page.hasMore === true && page.cursor !== start,
    nextPollMs,
  };
}
