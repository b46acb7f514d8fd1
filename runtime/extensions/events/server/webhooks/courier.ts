import { publicError } from '../../../../server/extension.js';
import { backOff, onAbort, sleep } from '../../../../util/waits.js';
import type { DeliveryJob, DeliveryPause } from '../backend.js';
import type { Service } from '../reader.js';
import { Wakeups } from '../wakeups.js';
import { Delivery } from './delivery.js';
import type { Poster } from './post.js';

const RETRY_DELAYS_MS = [1000, 15_000, 120_000, 480_000];

/** How long a job waits that this replica could not run. */
const PASS_ON_MS = 2000;

/** Runs the jobs that the store hands to this process, and wakes them when there is something to do. */
export class Courier {
  /** Wakes a subscription's job, by its id, when the subscription has been refreshed or deleted. */
  readonly changes = new Wakeups();
  readonly #service: Service;
  readonly #poster: Poster;
  readonly #isShared: boolean;
  readonly #retryDelaysMs: readonly number[];
  #serving = new AbortController();

  constructor(
    service: Service,
    poster: Poster,
    isShared: boolean,
    retryDelaysMs: readonly number[] = RETRY_DELAYS_MS,
  ) {
    this.#service = service;
    this.#poster = poster;
    this.#isShared = isShared;
    this.#retryDelaysMs = retryDelaysMs;
  }

  start(): void {
    this.#serving = new AbortController();
  }

  /** Makes every job store its progress and pause. */
  stop(): void {
    this.#serving.abort();
  }

  /** Never rejects. After a failure, the job starts again from what it last stored. */
  async deliver(job: DeliveryJob): Promise<DeliveryPause | undefined> {
    const { signal } = this.#serving;
    const { types } = this.#service;
    const releases: (() => void)[] = [];
    const release = (): void => releases.forEach((each) => each());
    try {
      const settings = {
        service: this.#service,
        poster: this.#poster,
        retryDelaysMs: this.#retryDelaysMs,
        signal,
      };
      const delivery = new Delivery(settings, job);
      const { name, alarm } = delivery;
      // In a rolling deploy, another replica may have the type.
      if (this.#isShared && !types.get(name) && !types.wasRemoved(name)) return passOn(signal);
      releases.push(
        types.wakeups.listen(name, delivery.onEvents),
        this.changes.listen(job.id, delivery.onChange),
        onAbort(signal, alarm.ring),
      );
      const delayMs = await delivery.run();
      if (delayMs === undefined) return void release();
      return { delayMs, woken: alarm.sleep(signal.aborted ? 0 : delayMs).finally(release) };
    } catch (error) {
      release();
      // This logs what the store has not logged itself.
      publicError(error, this.#service);
      return passOn(signal);
    }
  }
}

function passOn(signal: AbortSignal): DeliveryPause {
  const delayMs = backOff(0, PASS_ON_MS, PASS_ON_MS);
  const isWoken = (): boolean => false;
  return { delayMs, woken: sleep(delayMs, [signal]).then(isWoken, isWoken) };
}
