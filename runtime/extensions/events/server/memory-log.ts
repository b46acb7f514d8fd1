import type { EventServerInfo, LogPage } from './backend.js';
import { isAfter, parsePosition, type Position } from './position.js';

interface Entry extends Position {
  readonly position: string;
  readonly text: string;
}

/** About what an entry takes beside its text. */
const ENTRY_BYTES = 150;

/** One type's events in this process. */
export class MemoryLog {
  readonly #limits: EventServerInfo['limits'];
  #entries: (Entry | undefined)[] = [];
  /** The index of the oldest entry that is kept. */
  #first = 0;
  #bytes = 0;
  #time = 0;
  /** The count starts anywhere, so that a cursor from another process shows up as a gap. */
  #count = Math.floor(Math.random() * 2 ** 30);

  constructor(limits: EventServerInfo['limits']) {
    this.#limits = limits;
  }

  append(text: string): void {
    const time = (this.#time = Math.max(this.#time, Date.now()));
    const count = ++this.#count;
    this.#entries.push({ time, count, position: `${time}-${count}`, text });
    this.#bytes += text.length + ENTRY_BYTES;
    this.trim(time);
  }

  read(after: string, count: number, bytes: number): LogPage {
    this.trim(Date.now());
    const entries: Entry[] = [];
    let index = this.#indexAfter(parsePosition(after) as Position);
    for (let entry; entries.length < count && bytes > 0 && (entry = this.#entries[index]); index++) {
      entries.push(entry);
      bytes -= entry.text.length;
    }
    return { entries, head: `${this.#time}-${this.#count}` };
  }

  /** Drops the events that are too old, or that there is no room for. */
  trim(now: number): void {
    const { maxStoredBytes, retentionMs } = this.#limits;
    for (let oldest; (oldest = this.#entries[this.#first]); this.#entries[this.#first++] = undefined) {
      if (this.#bytes <= maxStoredBytes && now - oldest.time <= retentionMs) break;
      this.#bytes -= oldest.text.length + ENTRY_BYTES;
    }
    // Shifting at every append would copy the whole list each time.
    if (2 * this.#first <= this.#entries.length) return;
    this.#entries = this.#entries.slice(this.#first);
    this.#first = 0;
  }

  #indexAfter(position: Position): number {
    let [low, high] = [this.#first, this.#entries.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (isAfter(this.#entries[middle] as Entry, position)) high = middle;
      else low = middle + 1;
    }
    return low;
  }
}
