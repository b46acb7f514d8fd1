import { httpTransport, revisionOf, stdioTransport } from '../bridge/index.js';
import {
  Client,
  type CallOptions,
  type ClientAuth,
  type ClientCall,
  type ClientHandler,
  type ClientExtension,
  type ClientLimits,
  type ClientMiddleware,
  type Transport,
} from '../runtime/client/index.js';
import { DiscoverRequest, LocalError, MetaKey, type Implementation } from '../runtime/index.js';
import { tasks } from '../runtime/extensions/tasks/index.js';
import { OAuthError } from '../runtime/oauth/index.js';
import { isObject } from '../runtime/util/json.js';
import { isCredentialName, isLoopback, messageOf, quote } from '../runtime/util/text.js';
import type { HttpEntry, ServerEntry, StdioEntry } from './config/types.js';
import { Outage } from './outage.js';
import { redactorFor, type Redactor } from './redactor.js';

/** How one server of a config is doing. Its members follow the server as calls succeed and fail. */
export interface ServerState {
  /** The server's name in the config. */
  readonly name: string;
  /** What its tools and prompts begin with, before an underscore. */
  readonly prefix: string;
  /** A server that has `failed` or is `unauthorized` is tried again at its next use. An `invalid` entry never is. */
  readonly status: 'connecting' | 'connected' | 'unauthorized' | 'failed' | 'invalid' | 'disabled';
  /** Why it is `unauthorized`, `failed` or `invalid`. */
  readonly error: Error | undefined;
  /** What the server calls itself. */
  readonly info: Implementation | undefined;
  /** The revision of MCP that it speaks. */
  readonly revision: string | undefined;
  /** The client of this server alone. Its names have no prefix, and it hides no tool. */
  readonly client: Client | undefined;
}

/** How to reach each server. A client's limits apply to each of them, unless its entry has a `timeout`. */
export interface UpstreamOptions extends Partial<ClientLimits> {
  /**
   * Returns the OAuth flow or the token of an HTTP server, as `browserAuth()` does. It is not called for an entry
   * that has an `Authorization` header.
   */
  auth?: ((entry: HttpEntry) => ClientAuth | string | undefined) | undefined;
  /** Lets credentials travel over plain HTTP to a host that is not loopback. */
  allowInsecureHttp?: boolean | undefined;
  /** How long a server may take to start and answer, not counting a login. Default: 30 s. */
  connectTimeoutMs?: number | undefined;
  /** The extensions of each server's client, which then pass through. Tasks is always among them. */
  extensions?: readonly ClientExtension[] | undefined;
  /** Receives what a stdio server logs, with the server's name. */
  onStderr?: ((text: string, server: string) => void) | undefined;
  /** Receives each problem of a server, under its name. Default: stderr. */
  onWarning?: ((message: string) => void) | undefined;
}

export interface UpstreamSettings extends UpstreamOptions {
  readonly identity: Implementation;
  readonly connectTimeoutMs: number;
  readonly onWarning: (message: string) => void;
  /** Called when a server that was left out of lists is back. */
  readonly onRecovery: () => void;
}

/** These failures concern one call, and say nothing of the server. */
const OF_ONE_CALL: readonly unknown[] = ['aborted', 'forbidden', 'invalid-response', 'limit', 'unsupported'];

/** Returns the status that a failed request leaves its server in, or `undefined` if that stays as it was. */
export function statusAfter(error: unknown): 'unauthorized' | 'failed' | undefined {
  if (error instanceof OAuthError) return 'unauthorized';
  if (!(error instanceof LocalError) || OF_ONE_CALL.includes(error.code)) return undefined;
  return error.code === 'unauthorized' ? 'unauthorized' : 'failed';
}

function wasDeclined(error: unknown): boolean {
  return error instanceof OAuthError && ['access_denied', 'login-failed'].includes(error.code);
}

function asksAllServers({ method, descriptor }: ClientCall): boolean {
  return descriptor.items !== undefined || descriptor.streaming === true || method === DiscoverRequest.method;
}

/** A server may list a tool that must run as a task only to clients that can follow one. */
export function withTasks(extensions: readonly ClientExtension[] = []): readonly ClientExtension[] {
  const own = tasks();
  return extensions.some(({ id }) => id === own.id) ? extensions : [own, ...extensions];
}

/** Begins a question with the prefix of its server, which that server cannot leave out. */
export function labelQuestion<T extends { message?: unknown }>(question: T, prefix: string): T {
  return { ...question, message: `[${prefix}] ${question.message}` };
}

/** Labels each question of a result or a task. */
function labelQuestions<T extends Record<string, unknown>>(result: T, prefix: string): T {
  if (!isObject(result.inputRequests)) return result;
  const labelled = Object.entries(result.inputRequests).map(([key, request]) => {
    if (!isObject(request) || !isObject(request.params)) return [key, request];
    return [key, { ...request, params: labelQuestion(request.params, prefix) }];
  });
  return { ...result, inputRequests: Object.fromEntries(labelled) };
}

/** A task's questions also arrive in the notifications of its status. */
function labelStream(call: ClientCall, prefix: string): ClientCall {
  const onNotification: CallOptions['onNotification'] = ({ params, ...notification }) =>
    call.options.onNotification?.({ ...notification, params: params && labelQuestions(params, prefix) });
  return { ...call, options: { ...call.options, onNotification } };
}

/** Returns the prefix that `labelQuestion` put before a question's message. */
export function prefixOfQuestion(message: string): string | undefined {
  return /^\[([\w-]+)\] /.exec(message)?.[1];
}

/** One entry of a config, with its client and its state. */
export class Upstream {
  readonly entry: ServerEntry;
  readonly state: { -readonly [Key in keyof ServerState]: ServerState[Key] };
  readonly #settings: UpstreamSettings;
  readonly #redactor: Redactor;
  /** The options of the requests that `connect` makes, by which the middleware knows them. */
  readonly #connecting: CallOptions;
  /** Set from a failure to connect or to list, until the server next answers. */
  #outage: Outage | undefined;
  #isClosed = false;

  constructor(entry: ServerEntry, settings: UpstreamSettings) {
    const { name, prefix } = entry;
    this.entry = entry;
    this.#settings = settings;
    this.#redactor = redactorFor([entry]);
    this.#connecting = { timeoutMs: settings.connectTimeoutMs, idleTimeoutMs: Infinity, fresh: true };
    const unknown = { error: undefined, info: undefined, revision: undefined, client: undefined };
    this.state = { name, prefix, status: 'connecting', ...unknown };
    if (entry.type === 'disabled') this.state.status = 'disabled';
    else if (entry.type === 'invalid') this.#fail('invalid', entry.error);
    else {
      try {
        this.state.client = this.#clientOf(entry);
      } catch (error) {
        this.#fail('invalid', error);
      }
    }
  }

  /** Starts the server and logs in. It never rejects, since the state tells how it went. */
  async connect(): Promise<void> {
    const { client } = this.state;
    if (!client) return;
    try {
      const discovery = await client.discover(this.#connecting);
      this.state.info = discovery._meta?.[MetaKey.serverInfo];
      this.state.revision = revisionOf(discovery);
      // Some servers first ask for a login here, where it has all the time that it needs.
      if (this.entry.type === 'http' && discovery.capabilities.tools)
        await client.listTools(this.#connecting);
      this.#succeed();
    } catch (error) {
      this.#hideSecrets(error);
      const isLate = error instanceof LocalError && error.code === 'timeout';
      const message = messageOf(error).replace('(timeoutMs)', '(connectTimeoutMs)');
      this.#fail(statusAfter(error) ?? 'failed', isLate ? new LocalError('timeout', message) : error);
      this.#outage ??= new Outage(() => this.connect());
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.state.client?.close();
  }

  #warn(message: string): void {
    this.#settings.onWarning(`Server ${quote(this.entry.name)}: ${message}`);
  }

  /** An error of ours may quote the server's log or its response, and whoever gets it is likely to log it. */
  #hideSecrets(error: unknown): void {
    if (!(error instanceof LocalError || error instanceof OAuthError)) return;
    const message = this.#redactor.inMessage(error.message);
    if (message === error.message) return;
    error.stack = error.stack?.replace(error.message, () => message);
    error.message = message;
    if (error instanceof LocalError && error.exit)
      Object.assign(error.exit, { stderr: this.#redactor.inMessage(error.exit.stderr) });
  }

  #succeed(): void {
    this.state.status = 'connected';
    this.state.error = undefined;
    if (!this.#outage) return;
    this.#outage = undefined;
    // A call can reach a server that never connected, and learns nothing about it.
    if (this.state.revision === undefined) void this.connect();
    this.#settings.onRecovery();
  }

  /** Warns only when the status changes, so that a dead server does not fill the log. */
  #fail(status: ServerState['status'], error: unknown): void {
    if (this.#isClosed) return;
    const isNews = this.state.status !== status;
    this.state.status = status;
    this.state.error = error instanceof Error ? error : new Error(String(error));
    if (isNews) this.#warn(messageOf(error));
  }

  /** Keeps the state up to date. While the server is down, what asks all servers does not wait for this one. */
  readonly #watch: ClientMiddleware = (next) => {
    const send: ClientHandler = (call) =>
      next(call.descriptor.streaming ? labelStream(call, this.entry.prefix) : call).then(
        (result) => {
          this.#succeed();
          return labelQuestions(result, this.entry.prefix);
        },
        (error: unknown) => {
          this.#hideSecrets(error);
          // A stream may break for reasons of its own, and is then opened again.
          const status = call.descriptor.streaming ? undefined : statusAfter(error);
          if (status) this.#fail(status, error);
          if (status && asksAllServers(call)) this.#outage ??= new Outage(() => this.connect());
          throw error;
        },
      );
    return (call) => {
      if (call.options === this.#connecting) return next(call);
      if (!this.#outage || !asksAllServers(call)) return send(call);
      // A stream reopens by itself, and must not open the browser again and again for a login that the user left.
      if (call.descriptor.streaming && wasDeclined(this.state.error)) return Promise.reject(this.state.error);
      return this.#outage.retry().then(() => (this.#outage ? Promise.reject(this.state.error) : send(call)));
    };
  };

  #clientOf(entry: StdioEntry | HttpEntry): Client {
    const { identity, ...settings } = this.#settings;
    const { timeoutMs } = entry;
    const client = new Client({
      ...settings,
      ...identity,
      // An older server learns only once whether it may ask, before any caller has come. Others hear it from each caller.
      capabilities: { elicitation: { form: {}, url: {} } },
      extensions: withTasks(settings.extensions),
      ...(timeoutMs !== undefined && { timeoutMs, idleTimeoutMs: timeoutMs }),
      transport: entry.type === 'stdio' ? this.#stdio(entry) : this.#http(entry),
      onWarning: (message) => this.#warn(this.#redactor.inMessage(message)),
    });
    client.use(this.#watch);
    return client;
  }

  #stdio({ name, command, args, env, cwd }: StdioEntry): Transport {
    const { onStderr } = this.#settings;
    return stdioTransport({
      ...{ command, args, env, cwd },
      onStderr: onStderr && ((text) => onStderr(text, name)),
      onStray: (text) =>
        this.#warn(`Skipped output that is not an MCP message: ${this.#redactor.inMessage(text)}`),
    });
  }

  #http(entry: HttpEntry): Transport {
    const { url, headers } = entry;
    const { protocol, hostname, host } = new URL(url);
    const isTrusted =
      protocol === 'https:' || isLoopback(hostname) || this.#settings.allowInsecureHttp === true;
    if (!isTrusted && Object.keys(headers).some(isCredentialName))
      throw new TypeError(
        `A credential would travel to ${host} in the clear. Use https, or set allowInsecureHttp.`,
      );
    const auth = isTrusted && headers.authorization === undefined ? this.#settings.auth?.(entry) : undefined;
    return httpTransport(url, { headers, auth, allowInsecureHttp: isTrusted });
  }
}
