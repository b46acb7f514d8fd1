import type { EventOccurrence } from '../../../../generated/extensions/events/index.js';
import { Alarm } from '../alarm.js';

/** A step of a subscription: an event, a gap, or only a later cursor. */
export interface Step {
  readonly event?: EventOccurrence;
  readonly isGap?: boolean;
  cursor: string | null;
}

/** How many steps may wait for the reader. Past this, the server is asked to keep the rest. */
const CAPACITY = 1000;
/** At least this many of the latest ids are remembered. */
const IDS_KEPT = 10_000;

/** What has arrived for a subscription, and has yet to be read. */
export class Inbox {
  /** The position after everything that has arrived, from which delivery goes on after a break. */
  cursor: string | null;
  /** How many events have arrived, duplicates aside. */
  count = 0;
  /** Rings when there is a step to take. */
  readonly arrival = new Alarm();
  #steps: Step[] = [];
  /** The steps being handed out, in reverse, so that taking one moves no other. */
  #next: Step[] = [];
  #ids = new Set<string>();
  #olderIds = new Set<string>();
  #room: { readonly made: Promise<void>; readonly make: () => void } | undefined;

  constructor(cursor: string | null) {
    this.cursor = cursor;
  }

  get isFull(): boolean {
    return this.#size >= CAPACITY;
  }

  /** Resolves once the reader has caught up by half, so that delivery does not stop and start for each event. */
  whenRoom(): Promise<void> {
    if (this.#size <= CAPACITY / 2) return Promise.resolve();
    if (!this.#room) {
      let make!: () => void;
      this.#room = { made: new Promise((resolve) => (make = resolve)), make };
    }
    return this.#room.made;
  }

  /** Returns whether an id is new, and remembers it. */
  isNew(id: string): boolean {
    if (this.#ids.has(id) || this.#olderIds.has(id)) return false;
    if (this.#ids.size >= IDS_KEPT) [this.#olderIds, this.#ids] = [this.#ids, new Set()];
    this.#ids.add(id);
    return true;
  }

  addEvent(event: EventOccurrence, cursor: string | null = null): void {
    if (!this.isNew(event.eventId)) return this.advance(cursor);
    this.count++;
    this.#add({ event, cursor });
  }

  addGap(cursor: string | null = null): void {
    const last = this.#steps.at(-1);
    if (last?.isGap) this.cursor = last.cursor = cursor;
    else this.#add({ isGap: true, cursor });
  }

  /** Notes the server's position. `truncated` means nothing for a type that has none. */
  advance(cursor: string | null = null, truncated = false): void {
    if (truncated && cursor !== null) return this.addGap(cursor);
    if (cursor === this.cursor) return;
    const last = this.#steps.at(-1);
    if (last && !last.event) this.cursor = last.cursor = cursor;
    else this.#add({ cursor });
  }

  take(): Step | undefined {
    if (this.#next.length === 0) [this.#next, this.#steps] = [this.#steps.reverse(), this.#next];
    if (this.#room && this.#size <= CAPACITY / 2) {
      this.#room.make();
      this.#room = undefined;
    }
    return this.#next.pop();
  }

  get #size(): number {
    return this.#steps.length + this.#next.length;
  }

  #add(step: Step): void {
    this.cursor = step.cursor;
    this.#steps.push(step);
    this.arrival.ring();
  }
}
