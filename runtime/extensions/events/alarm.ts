import { afterDelay } from '../../util/waits.js';

/** Wakes one loop that sleeps between its rounds. A ring that comes during a round ends the next sleep at once. */
export class Alarm {
  #hasRung = false;
  #wake: ((hasRung: boolean) => void) | undefined;

  readonly ring = (): void => {
    if (this.#wake) this.#wake(true);
    else this.#hasRung = true;
  };

  /** Resolves to true at a ring, or to false after `ms`. With no time given, it sets no timer. */
  sleep(ms?: number): Promise<boolean> {
    return new Promise((resolve) => {
      if (this.#hasRung) {
        this.#hasRung = false;
        return resolve(true);
      }
      const wake = (hasRung: boolean): void => {
        clearTimeout(timer);
        this.#wake = undefined;
        resolve(hasRung);
      };
      const timer = ms === undefined ? undefined : afterDelay(Math.max(ms, 0), () => wake(false));
      this.#wake = wake;
    });
  }
}
