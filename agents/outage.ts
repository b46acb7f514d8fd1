import { backOff, withTimeout } from '../runtime/util/waits.js';
import { ignore } from '../runtime/util/promises.js';

const FIRST_PAUSE_MS = 1000;
const MAX_PAUSE_MS = 30_000;
/** How long the request that prompts an attempt waits for it. A server that is back answers well within this. */
const PATIENCE_MS = 500;

/** Paces the attempts to reach a server that is down, so that it neither holds up each list nor is hammered. */
export class Outage {
  readonly #reconnect: () => Promise<void>;
  #attempts = 0;
  #nextAttemptAt = 0;

  /** @param reconnect Makes one attempt, and never rejects. */
  constructor(reconnect: () => Promise<void>) {
    this.#reconnect = reconnect;
    this.#pause();
  }

  /** Begins an attempt if one is due, and resolves when that has ended or has had a moment. */
  async retry(): Promise<void> {
    if (performance.now() < this.#nextAttemptAt) return;
    this.#nextAttemptAt = Infinity;
    const attempt = this.#reconnect().then(() => this.#pause());
    await withTimeout(attempt, PATIENCE_MS, 'The server is still starting.').catch(ignore);
  }

  #pause(): void {
    this.#nextAttemptAt = performance.now() + backOff(this.#attempts++, FIRST_PAUSE_MS, MAX_PAUSE_MS);
  }
}
