import type { Client } from '../runtime/client/index.js';
import { InternalError } from '../runtime/index.js';
import { BoundedMap } from '../runtime/util/bounded-map.js';
import { MAX_DELAY_MS } from '../runtime/util/waits.js';

/** The key in `_meta` under which a call's own timeouts pass the front. It is never sent on to a server. */
const TIMEOUTS = 'mcpwright/timeouts';
/** An error is claimed as soon as its answer arrives. Those of lists never are, and make room for later ones. */
const MAX_UNCLAIMED = 1000;

/**
 * Makes a call through a front server in this process behave like a direct one, by carrying what the protocol does
 * not. A call's timeouts reach its server's client, and a `LocalError` or an `OAuthError` comes back as itself.
 */
export class DirectCalls {
  readonly #errors = new BoundedMap<unknown>(MAX_UNCLAIMED);

  /** Keeps an error that the front has replaced with a reference. */
  remember(reference: string, error: unknown): void {
    this.#errors.set(reference, error);
  }

  /** Joins the client of the front to the clients that are mounted on it. */
  link(outer: Client, inners: readonly Client[]): void {
    outer.use((next) => (call) => {
      const { descriptor, params, options } = call;
      // Other callers may share the front's reading of a list, so no one call's timeouts may end it.
      if (descriptor.items !== undefined) return next(call);
      // JSON has no Infinity.
      const timeouts = [options.timeoutMs, options.idleTimeoutMs].map(
        (ms) => ms && Math.min(ms, MAX_DELAY_MS),
      );
      const _meta = timeouts.some(Boolean) ? { ...params._meta, [TIMEOUTS]: timeouts } : params._meta;
      return next({ ...call, params: { ...params, _meta } }).catch((error: unknown) =>
        Promise.reject(this.#claim(error)),
      );
    });
    for (const inner of inners) {
      inner.use((next) => (call) => {
        const { [TIMEOUTS]: timeouts, ..._meta } = call.params._meta;
        if (!Array.isArray(timeouts)) return next(call);
        const [timeoutMs, idleTimeoutMs] = timeouts.map((ms: number | null) => ms ?? undefined);
        return next({
          ...call,
          params: { ...call.params, _meta },
          options: { ...call.options, timeoutMs, idleTimeoutMs },
        });
      });
    }
  }

  #claim(error: unknown): unknown {
    const reference = (error instanceof InternalError && /reference (\w+)\)/.exec(error.message)?.[1]) || '';
    const original = this.#errors.get(reference);
    this.#errors.delete(reference);
    return original ?? error;
  }
}
