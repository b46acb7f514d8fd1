import { DROPS_LEFTOVER_WORK } from '../../../server/extension.js';

/** Tells the loops in this process that what they follow has changed. */
export class Wakeups {
  readonly #listeners = new Map<string, Set<() => void>>();
  readonly #due = new Set<string>();

  /** Returns the function that stops the listening. */
  listen(key: string, listener: () => void): () => void {
    const listeners = this.#listeners.get(key) ?? new Set();
    this.#listeners.set(key, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(key);
    };
  }

  /** Calls the listeners a moment later, so that a burst of events is read and sent as one batch. */
  wakeSoon(key: string): void {
    if (this.#due.has(key) || !this.#listeners.has(key)) return;
    if (DROPS_LEFTOVER_WORK) return this.wake(key);
    this.#due.add(key);
    setTimeout(() => {
      this.#due.delete(key);
      this.wake(key);
    });
  }

  wake(key: string): void {
    for (const listener of this.#listeners.get(key) ?? []) listener();
  }
}
