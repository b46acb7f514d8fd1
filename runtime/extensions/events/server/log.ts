import { ignore, isPromise } from '../../../util/promises.js';
import type { EventStore } from './backend.js';
import { BATCH_BYTES, BATCH_EVENTS, Occurrence, type Batch } from './batch.js';
import type { EventDetails } from './declaration.js';
import type { EventType } from './event-type.js';
import { isAfter, parsePosition, type Position } from './position.js';

const START: Position = { time: 0, count: 0 };

/** The store is asked again after this long, even with no word of a new event. */
const SHARE_MS = 100;

/** Writes emitted events to the store, and reads them back by cursor. */
export class EventLog {
  readonly #store: EventStore;
  /** By type: the last read. Subscribers that have caught up are all at one place, and share it and its parsing. */
  readonly #latest = new Map<string, { key: string; batch: Promise<Batch>; until: number }>();
  /** By type: resolves when the last emit that had to wait for a check has had its turn. */
  readonly #turns = new Map<string, Promise<void>>();

  constructor(store: EventStore) {
    this.#store = store;
  }

  async emit(type: EventType, data: unknown, details?: EventDetails): Promise<void> {
    if (type.isRemoved) throw new TypeError(`The event "${type.name}" has been removed.`);
    if (type.options.source)
      throw new TypeError(`The event "${type.name}" has a source, so it takes no emit.`);
    const { name } = type;
    let json = type.write(data, details);
    // Emits that are not awaited keep their order, so each waits for any earlier one that is still being checked.
    if (isPromise(json) || this.#turns.has(name)) {
      const settled = Promise.allSettled([json, this.#turns.get(name)]);
      const turn = settled.then(ignore);
      this.#turns.set(name, turn);
      const [checked] = await settled;
      if (this.#turns.get(name) === turn) this.#turns.delete(name);
      if (checked.status === 'rejected') throw checked.reason;
      json = checked.value;
    }
    const appended = this.#store.append(name, json);
    if (appended) await appended;
  }

  onAppend(name: string): void {
    this.#latest.delete(name);
  }

  /** With no cursor, it returns no events and the cursor for "now". */
  read(name: string, cursor: string | undefined, notBefore = 0): Promise<Batch> {
    if (cursor === undefined) return this.#now(name);
    const key = `${notBefore} ${cursor}`;
    const now = performance.now();
    const latest = this.#latest.get(name);
    if (latest?.key === key && latest.until > now) return latest.batch;
    const batch = this.#readAfter(name, parsePosition(cursor), notBefore);
    this.#latest.set(name, { key, batch, until: now + SHARE_MS });
    return batch;
  }

  async #now(name: string): Promise<Batch> {
    const { head } = await this.#store.read(name, '0-0', 0, 0);
    return { from: head, events: [], cursor: head, truncated: false, hasMore: false };
  }

  /** A cursor that is no position, as after a change of backend, gets a gap and all that is kept. */
  async #readAfter(name: string, given: Position | undefined, notBefore: number): Promise<Batch> {
    const floor = { ...START, time: Math.max(notBefore, 0) };
    const { time, count } = given && isAfter(given, floor) ? given : floor;
    const { entries, head } = await this.#store.read(name, `${time}-${count}`, BATCH_EVENTS, BATCH_BYTES);
    const first = entries[0] && (parsePosition(entries[0].position) as Position);
    const from = first ? { time: first.time, count: first.count - 1 } : (parsePosition(head) as Position);
    const cursor = entries.at(-1)?.position ?? head;
    return {
      from: `${from.time}-${from.count}`,
      events: entries.map(({ text, position }) => new Occurrence(text, position)),
      cursor,
      // Events are counted, so any loss shows as a break in the count, whatever caused it.
      truncated: from.count !== given?.count,
      hasMore: cursor !== head,
    };
  }
}
