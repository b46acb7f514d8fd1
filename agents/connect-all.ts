import { Client, type ClientOptions, type ElicitHandler } from '../runtime/client/index.js';
import type { ElicitRequestParams } from '../runtime/index.js';
import { Server } from '../runtime/server/index.js';
import { messageOf } from '../runtime/util/text.js';
import { untilAborted } from '../runtime/util/waits.js';
import type { ConfigSource, ServerEntry } from './config/types.js';
import { DirectCalls, HandlerFailure } from './direct-calls.js';
import { logWarning, mountAll, type MountAllOptions, type MountedServers } from './mount-all.js';
import { prefixOfQuestion, statusAfter, withTasks, type ServerState } from './upstream.js';

/** The options of `connectAll`. */
export interface ConnectAllOptions
  extends MountAllOptions, Partial<Pick<ClientOptions, 'name' | 'version' | 'capabilities' | 'validator'>> {
  /** Answers the servers' questions. `server` names the one that asks, and the message begins with its prefix. */
  onElicit?: (
    question: ElicitRequestParams,
    context: Parameters<ElicitHandler>[1] & { server: string },
  ) => ReturnType<ElicitHandler>;
  /** Receives a server's error each time that it fails a call or is left out of a list. Warnings come only once. */
  onServerError?: ((error: unknown) => void) | undefined;
  /** Gives up connecting, and stops the servers that were started. */
  signal?: AbortSignal | undefined;
}

/** An ordinary client, whose `close` stops all of its servers. */
export interface ConnectedClient extends Client {
  /** The state of each entry of the config, by its name. */
  readonly servers: Readonly<Record<string, ServerState>>;
}

/** The client of each server keeps the time, since it knows its entry's timeout and when its user is logging in. */
const NO_TIMEOUTS = { timeoutMs: Infinity, idleTimeoutMs: Infinity };

function withServerNames(
  onElicit: ConnectAllOptions['onElicit'],
  { servers }: MountedServers,
): ElicitHandler | undefined {
  const names = new Map(Object.values(servers).map(({ prefix, name }) => [prefix, name]));
  return (
    onElicit &&
    ((question, context) =>
      onElicit(question, { ...context, server: names.get(prefixOfQuestion(question.message) ?? '') ?? '' }))
  );
}

/**
 * Connects to every server of a host's config, and returns one client for them all. A server's tools and prompts
 * begin with its name, as in `github_search`. A bad entry or a dead server is reported to `onWarning` and in
 * `client.servers`, and spares the rest.
 *
 * @param source A config as `readConfig` takes it, or the entries that it returned.
 * @throws A `TypeError` if the file as a whole cannot be used.
 * @example
 * const client = await connectAll('mcp.json');
 * await client.callTool('github_search', { query: 'mcp' });
 * await client.close();
 */
export async function connectAll(
  source: ConfigSource | readonly ServerEntry[],
  options: ConnectAllOptions = {},
): Promise<ConnectedClient> {
  const { name = 'mcpwright', version = '0.0.0', onElicit, signal, ...shared } = options;
  const { onWarning = logWarning } = options;
  signal?.throwIfAborted();
  const directCalls = new DirectCalls();
  function onError(error: unknown, reference: string): void {
    const { cause } = Object(error) as { cause?: unknown };
    if (cause instanceof HandlerFailure) return directCalls.remember(reference, cause);
    // A failure that shows in a server's state has had its warning.
    if (!statusAfter(cause)) onWarning(messageOf(error));
    if (cause === undefined) return;
    directCalls.remember(reference, cause);
    options.onServerError?.(cause);
  }
  const front = new Server({ name, version, onError });
  const mounted = mountAll(front, source, shared);
  try {
    const client = new Client({
      ...shared,
      ...NO_TIMEOUTS,
      name,
      version,
      transport: directCalls.transportTo(front),
      onElicit: withServerNames(onElicit, mounted),
      extensions: [...withTasks(options.extensions), { client: { close: mounted.close } }],
    });
    for (const server of Object.values(mounted.servers)) directCalls.link(client, server);
    await untilAborted([signal], () => mounted.ready);
    return Object.assign(client, { servers: mounted.servers });
  } catch (error) {
    await mounted.close();
    throw error;
  }
}
