/** A value, or a promise of one. */
export type MaybePromise<T> = T | PromiseLike<T>;

/** A promise that has resolved, for a function that returns one and usually has nothing to wait for. */
export const DONE = /* @__PURE__ */ Promise.resolve();

export function isPromise<T>(value: MaybePromise<T>): value is PromiseLike<T> {
  return typeof (value as PromiseLike<T> | undefined)?.then === 'function';
}

/** Like `await`, but a value that is ready goes on at once, so a call that never waits makes no promise. */
export function andThen<T, U>(value: MaybePromise<T>, next: (value: T) => MaybePromise<U>): MaybePromise<U> {
  return isPromise(value) ? value.then(next) : next(value);
}

/** Runs a callback that nothing waits for. Its throw or rejection goes to `onError`, and cannot end the process. */
export function runDetached(callback: () => unknown, onError: (error: unknown) => void): void {
  new Promise((resolve) => resolve(callback())).catch(onError);
}

/** Does nothing, as in `promise.catch(ignore)`. */
export function ignore(): void {}

/**
 * Returns a function that runs `work`, one run at a time. Calls that arrive during a run share the next one, so each
 * gets a result that is no older than the call, and a flood of calls costs no more than two do.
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
