import type { EventOccurrence } from '../../../../generated/extensions/events/index.js';
import type { Data } from './event-type.js';

/** The most events, and about the most bytes, that are read at a time. */
export const BATCH_EVENTS = 256;
export const BATCH_BYTES = 256 * 1024;
/** About the most bytes that are sent at a time, where a source or `transform` decides the events' size. */
export const MAX_BATCH_BYTES = 4 * 1024 * 1024;

/** An event on its way out. It stays JSON, so that it is serialised once however many subscribers get it. */
export class Occurrence {
  readonly json: string;
  /** The position just after it. */
  readonly cursor: string;
  #parsed: EventOccurrence | undefined;
  #members: string | undefined;

  constructor(json: string, cursor: string) {
    this.json = json;
    this.cursor = cursor;
  }

  /** The event as a value. Subscribers that read together share it. */
  get parsed(): EventOccurrence & { data: Data } {
    return (this.#parsed ??= JSON.parse(this.json) as EventOccurrence);
  }

  /** Its members with the cursor, as a stream sends them. */
  get members(): string {
    return (this.#members ??= membersWithCursor(this.json, this.cursor));
  }
}

/** Adds a cursor to the JSON of an object, and leaves out the braces. */
export function membersWithCursor(json: string, cursor: string): string {
  return `${json.slice(1, -1)},"cursor":${JSON.stringify(cursor)}`;
}

/** What follows a cursor. */
export interface Batch {
  /** A cursor from which all of the events would be read again. */
  readonly from: string;
  readonly events: readonly Occurrence[];
  /** Where the next batch starts. */
  readonly cursor: string;
  /** Whether events may have been skipped. */
  readonly truncated: boolean;
  readonly hasMore: boolean;
  /** Set where nothing tells of new events, so that they have to be looked for again after this long. */
  readonly nextPollMs?: number;
}
