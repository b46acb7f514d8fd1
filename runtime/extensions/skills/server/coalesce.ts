import { DONE, ignore } from '../../../util/promises.js';

/**
 * Returns a function that runs `work`, one run at a time. Calls that arrive during a run share the next one, so each
 * gets a result that is no older than the call, and a flood of requests reads the disk no harder than two do.
 */
export function coalesce<T>(work: () => Promise<T>): () => Promise<T> {
  let latest: Promise<unknown> = DONE;
  let queued: Promise<T> | undefined;
  return () => {
    queued ??= latest.then(() => {
      queued = undefined;
      return work();
    });
    latest = queued.catch(ignore);
    return queued;
  };
}
