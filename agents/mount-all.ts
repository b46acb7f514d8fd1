import { LIST_CHANGED } from '../runtime/index.js';
import type { MountOptions, Registration, Server } from '../runtime/server/index.js';
import { readLimits } from '../runtime/util/limits.js';
import { ignore, runDetached } from '../runtime/util/promises.js';
import { printable, quote } from '../runtime/util/text.js';
import { readConfig } from './config/read.js';
import type { ConfigSource, HttpEntry, ReadConfigOptions, ServerEntry, StdioEntry } from './config/types.js';
import { Upstream, type ServerState, type UpstreamOptions } from './upstream.js';

/** The options of `mountAll`. */
export interface MountAllOptions extends UpstreamOptions, ReadConfigOptions {
  /** How long a list waits for a server, before it goes out without that server's part. Default: 5 s. */
  listTimeoutMs?: number | undefined;
}

/** The servers of a config, as `mountAll` has mounted them. */
export interface MountedServers {
  /** The state of each entry, by its name. */
  readonly servers: Readonly<Record<string, ServerState>>;
  /** Resolves once every server has connected or failed. It never rejects. */
  readonly ready: Promise<void>;
  /** Removes the servers, and stops those that were started. */
  readonly close: () => Promise<void>;
}

const DEFAULT_LIMITS = { connectTimeoutMs: 30_000 };
const LISTS = Object.keys(LIST_CHANGED) as (keyof typeof LIST_CHANGED)[];

/** A warning may hold a server's log, which must neither steer the terminal nor pass for lines of ours. */
export function logWarning(message: string): void {
  console.warn(`mcpwright: ${printable(message, Infinity)}`);
}

/** `readConfig` keeps the entries of one file apart, and this checks those that were joined from several. */
function assertDistinct(entries: readonly ServerEntry[]): void {
  for (const member of ['name', 'prefix'] as const) {
    const seen = new Set<string>();
    for (const entry of entries) {
      if (seen.has(entry[member]))
        throw new TypeError(`Two entries have the ${member} ${quote(entry[member])}.`);
      seen.add(entry[member]);
    }
  }
}

/** An entry that hides nothing gets no filter, since a mount with one serves resources only while it can list them. */
function filterOf({ includeTools, excludeTools }: StdioEntry | HttpEntry): MountOptions['filter'] {
  if (!includeTools && !excludeTools?.length) return undefined;
  return ({ kind, name }) =>
    kind !== 'tool' || ((includeTools?.includes(name) ?? true) && !excludeTools?.includes(name));
}

/**
 * Mounts every server of a host's config on a server of yours, each under its name, and begins to connect them. A bad
 * entry or a dead server is reported to `onWarning`, and spares the rest.
 *
 * @param source A config as `readConfig` takes it, or the entries that it returned.
 * @throws A `TypeError` if the file as a whole cannot be used, or the server has a mount of the same prefix. Nothing is
 * then mounted or started.
 * @example
 * const gateway = new Server({ name: 'team', version: '1.0.0' });
 * const { close } = mountAll(gateway, 'mcp.json');
 * await serveStdio(gateway, { onClose: close });
 */
export function mountAll(
  server: Server,
  source: ConfigSource | readonly ServerEntry[],
  options: MountAllOptions = {},
): MountedServers {
  const entries: readonly ServerEntry[] = Array.isArray(source) ? source : readConfig(source, options);
  assertDistinct(entries);
  const { onWarning = logWarning } = options;
  const settings = {
    ...options,
    ...readLimits(DEFAULT_LIMITS, options),
    identity: server.info,
    onRecovery: () => LISTS.forEach((kind) => server.listChanged(kind)),
    onWarning: (message: string) =>
      runDetached(
        () => onWarning(message),
        (error) => server.report(error),
      ),
  };
  const upstreams = entries.map((entry) => new Upstream(entry, settings));
  const registrations: Registration[] = [];
  const unmount = (): void => registrations.splice(0).forEach((registration) => registration.remove());
  try {
    for (const { entry, state } of upstreams) {
      if (!state.client || entry.type === 'disabled' || entry.type === 'invalid') continue;
      const registration = server.mount(state.client, {
        prefix: entry.prefix,
        listTimeoutMs: options.listTimeoutMs,
        filter: filterOf(entry),
      });
      registrations.push(registration);
    }
  } catch (error) {
    unmount();
    throw error;
  }
  return {
    servers: Object.fromEntries(upstreams.map(({ state }) => [state.name, state])),
    ready: Promise.all(upstreams.map((upstream) => upstream.connect())).then(ignore),
    async close() {
      unmount();
      await Promise.all(upstreams.map((upstream) => upstream.close()));
    },
  };
}
