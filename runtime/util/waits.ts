export type Timer = ReturnType<typeof setTimeout>;

/** The longest delay that timers take. A longer one, `Infinity` included, would fire at once. */
export const MAX_DELAY_MS = 2 ** 31 - 1;

/** `setTimeout` for a limit, which may be longer than timers take. */
export function afterDelay(delayMs: number, callback: () => void): Timer {
  return setTimeout(callback, Math.min(delayMs, MAX_DELAY_MS));
}

/** Settles as `work` does, or rejects with `error`, or an error of that message, once `timeoutMs` has passed. */
export async function withTimeout<T>(
  work: PromiseLike<T>,
  timeoutMs: number,
  error: string | Error,
): Promise<T> {
  let timer: Timer | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = afterDelay(timeoutMs, () => reject(typeof error === 'string' ? new Error(error) : error));
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}

const callbacksBySignal = new WeakMap<AbortSignal, Set<() => void>>();

function runCallbacks(event: Event): void {
  const callbacks = callbacksBySignal.get(event.target as AbortSignal);
  for (const callback of callbacks ?? []) callback();
  // A signal outlives its call by several collections, and must not keep the call alive through these.
  callbacks?.clear();
}

/**
 * Calls back when the signal aborts, and returns the function that cancels this. All callbacks share one event
 * listener, so any number of calls can use one signal.
 */
export function onAbort(signal: AbortSignal, callback: () => void): () => void {
  let callbacks = callbacksBySignal.get(signal);
  if (!callbacks) callbacksBySignal.set(signal, (callbacks = new Set()));
  if (callbacks.add(callback).size === 1) signal.addEventListener('abort', runCallbacks);
  return () => {
    if (callbacks.delete(callback) && callbacks.size === 0) signal.removeEventListener('abort', runCallbacks);
  };
}

type Signals = readonly (AbortSignal | undefined)[];
type AbortError = (signal: AbortSignal) => unknown;

/**
 * Runs `work` until it settles or one of the signals aborts, which also aborts the signal that `work` is given.
 * After an abort it rejects with `errorOf(signal)`, which by default is the signal's reason.
 */
export async function untilAborted<T>(
  signals: Signals,
  work: (signal: AbortSignal) => PromiseLike<T>,
  errorOf: AbortError = (signal) => signal.reason,
): Promise<T> {
  const controller = new AbortController();
  const releases: (() => void)[] = [];
  try {
    return await new Promise<T>((resolve, reject) => {
      for (const signal of signals) {
        if (!signal) continue;
        if (signal.aborted) throw errorOf(signal);
        releases.push(
          onAbort(signal, () => {
            reject(errorOf(signal));
            controller.abort(signal.reason);
          }),
        );
      }
      work(controller.signal).then(resolve, reject);
    });
  } finally {
    for (const release of releases) release();
  }
}

/** Waits for `ms`. If a signal aborts first, it rejects as `untilAborted` does, and leaves no timer. */
export function sleep(ms: number, signals: Signals = [], errorOf?: AbortError): Promise<void> {
  const wait = (signal: AbortSignal): Promise<void> =>
    new Promise((resolve) => {
      const timer = afterDelay(ms, resolve);
      signal.addEventListener('abort', () => clearTimeout(timer));
    });
  return untilAborted(signals, wait, errorOf);
}

/** Returns a delay that doubles with each attempt. Its jitter keeps clients that failed together from retrying together. */
export function backOff(attempt: number, firstMs: number, maxMs: number): number {
  return Math.min(firstMs * 2 ** attempt, maxMs) * (0.75 + Math.random() / 4);
}

/** A stream that has lasted this long starts its back-off afresh. */
export const STABLE_STREAM_MS = 10_000;

/** Returns how long to wait before a stream that has ended is opened again. */
export function reopenDelay(attempt: number): number {
  return backOff(attempt, 100, 30_000);
}
