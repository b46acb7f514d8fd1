import * as codecs from '../../generated/codecs.js';
import {
  CallToolRequest,
  CompleteRequest,
  DiscoverRequest,
  GetPromptRequest,
  ListPromptsRequest,
  ListResourcesRequest,
  ListResourceTemplatesRequest,
  ListToolsRequest,
  MetaKey,
  PROTOCOL_VERSION,
  ReadResourceRequest,
  type RequestDescriptor,
} from '../../generated/index.js';
import type * as Mcp from '../../generated/index.js';
import type { ToolDefinition } from '../protocol/define-tool.js';
import { LocalError } from '../protocol/errors.js';
import { advertise, isAdvertised, type ExtensionIdentity } from '../protocol/extension.js';
import { identityOf, isComplete } from '../protocol/messages.js';
import { readLimits } from '../util/limits.js';
import { isPromise, type MaybePromise } from '../util/promises.js';
import { messageOf } from '../util/text.js';
import { ajvValidator } from '../validation/ajv-validator.js';
import type { Validator } from '../validation/schema.js';
import {
  STATE,
  type CallArguments,
  type CallOptions,
  type CallState,
  type CallToolOptions,
  type ClientCall,
  type ClientHandler,
  type ClientMiddleware,
  type ElicitHandler,
  type Outcome,
  type PageOptions,
  type Params,
  type RoundOptions,
  type StatefulCall,
} from './call.js';
import { DEFAULT_CLIENT_LIMITS, internalsByClient, type ClientConfig, type ClientLimits } from './config.js';
import { askUser, capabilitiesFor } from './elicitation.js';
import { catchAndWarn } from './failures.js';
import { withCache } from './middleware/cache.js';
import { withMirroredHeaders } from './middleware/headers.js';
import { checkVersions, withVersionProbe } from './middleware/probe.js';
import { withRetry } from './middleware/retry.js';
import { withRounds } from './middleware/rounds.js';
import { walkPages } from './pages.js';
import { sendToTransport } from './pending-request.js';
import { subscribe, type ListenOptions, type Subscription } from './subscription.js';
import { Tools, type ToolArguments, type ToolResult } from './tools.js';
import type { Transport } from './transport.js';

/** A client's identity, which it sends with every request, and its settings. */
export interface ClientOptions extends Mcp.Implementation, Partial<ClientLimits> {
  /** How to reach the server, such as `httpTransport(url)` or `stdioTransport({ command, args })`. */
  transport: Transport;
  /** Answers the server's questions. With it, the client declares both modes of elicitation. */
  onElicit?: ElicitHandler;
  /** What the client declares on every request. `{ elicitation: { form: {} } }` keeps it to forms. */
  capabilities?: Mcp.ClientCapabilities;
  /** The extensions to advertise and install, such as `[tasks()]`. */
  extensions?: readonly ClientExtension[];
  /** Replaces Ajv for tools' output schemas. */
  validator?: Validator;
  /** Receives what went wrong without failing a call, such as a tool left out of a list. Default: stderr. */
  onWarning?: (message: string) => void;
}

/** An entry of a client's `extensions` option. */
export interface ClientExtension extends ExtensionIdentity {
  readonly client?: {
    /** Runs once, as the client is constructed. This is the place to add middleware with `client.use`. */
    install?(client: Client): void;
    /** Runs once, when the client closes and takes no more calls. `client.close()` waits for it. */
    close?(client: Client): unknown;
    /** The result types that the extension adds. */
    readonly results?: readonly ResultFollower[];
  };
}

/** Follows a `resultType` that an extension adds, such as a task, to a complete result. */
export interface ResultFollower {
  readonly resultType: string;
  /** The methods that may be answered with this type. */
  readonly methods: readonly string[];
  /** Returns what the call resolves to. A complete result is then checked like any other. */
  follow(result: Mcp.Result, client: Client, call: ClientCall): MaybePromise<Mcp.Result>;
}

type ItemOf<Page> = Page extends readonly (infer Item)[] ? Item : never;

function chain(middleware: readonly ClientMiddleware[], last: ClientHandler): ClientHandler {
  return middleware.reduceRight((next, wrap) => wrap(next), last);
}

/**
 * An MCP client. There is no handshake, so make any call at once, and as many together as you like.
 * A call throws a `ProtocolError` if the server sent an error, and a `LocalError` for any other failure.
 *
 * @example
 * const client = new Client({ name: 'desk', version: '1.0.0', transport: httpTransport(url) });
 * const result = await client.callTool('quote', { sku: 'tea' });
 * await client.close();
 */
export class Client {
  readonly #config: ClientConfig;
  readonly #identity: Mcp.Implementation;
  readonly #extensions: readonly ClientExtension[];
  readonly #tools: Tools;
  readonly #closed = new AbortController();
  /** The outer part of the chain: the rounds, and then the user's middleware. */
  readonly #middleware: ClientMiddleware[];
  /** The inner part, which each round reaches after the user's middleware. */
  readonly #sendRound: ClientHandler;
  #send: ClientHandler;
  #closing: Promise<void> | undefined;

  constructor(options: ClientOptions) {
    const { transport, extensions = [], onElicit, onWarning } = options;
    // These slips of plain JavaScript would otherwise show only at the first call.
    if (typeof transport?.send !== 'function') {
      throw new TypeError(
        'A Client needs the option transport, such as httpTransport(url) or stdioTransport({ command, args }).',
      );
    }
    if (extensions.some((extension) => typeof extension === 'function'))
      throw new TypeError('An extension was not called. Write it as in extensions: [tasks()].');

    const { extensions: declared, ...capabilities } = codecs.ClientCapabilities.decode(
      options.capabilities ?? {},
    );
    const limits = readLimits(DEFAULT_CLIENT_LIMITS, options);
    const warn = catchAndWarn('onWarning', onWarning ?? ((message) => console.warn(`mcpwright: ${message}`)));
    const config = { transport, limits, capabilities, onElicit, closed: this.#closed.signal, warn };
    const validator = options.validator ?? ajvValidator({ untrusted: true });
    const tools = new Tools(config, validator, (name, listOptions) => this.getTool(name, listOptions));
    this.#config = config;
    this.#identity = identityOf(options);
    this.#extensions = extensions;
    this.#tools = tools;

    this.#middleware = [withRounds(config, (result, call) => this.#follow(result, call))];
    this.#sendRound = chain(
      [
        tools.middleware,
        ...(transport.kind === 'http' ? [withMirroredHeaders(tools)] : []),
        withCache(config),
        ...(transport.middleware ? [transport.middleware] : []),
        withVersionProbe(config),
        withRetry(config),
      ],
      sendToTransport(config),
    );
    this.#send = chain(this.#middleware, this.#sendRound);

    internalsByClient.set(this, {
      closed: config.closed,
      compileCheck: (name, schema) => tools.compile(name, schema),
      answerQuestions: (requests, callOptions) => askUser(config, requests, callOptions),
      async checkToolResult(tool, result, callOptions) {
        const definition = typeof tool === 'string' ? { name: tool } : tool;
        const listed = tools.lastListed(definition.name, callOptions);
        return tools.check(definition, listed?.outputSchema, result, callOptions);
      },
    });
    for (const [id, settings] of Object.entries({ ...transport.extensions, ...declared }))
      this.addExtension(id, settings);
    for (const { id, settings } of extensions) if (id !== undefined) this.addExtension(id, settings);
    for (const { client } of extensions) client?.install?.(this);
  }

  /**
   * Calls any method, given its request class. A streaming method sends its notifications to `onNotification`, and
   * has no overall timeout after the first of them.
   *
   * @example
   * const task = await client.request(GetTaskRequest, { taskId });
   */
  request<P, R, Manual extends boolean = false>(
    descriptor: RequestDescriptor<P, R>,
    params: NoInfer<Params<P>>,
    options: RoundOptions<Manual> = {},
  ): Promise<Outcome<R, Manual>> {
    return this.#call(descriptor, params, options, { spentMs: 0 }) as Promise<Outcome<R, Manual>>;
  }

  /**
   * Walks the items of any paginated method, and reads each page when it is needed.
   *
   * @throws A `LocalError` if a cursor repeats, or the list has more than `maxPages` pages.
   * @example
   * for await (const prompt of client.paginate(ListPromptsRequest)) console.log(prompt.name);
   */
  paginate<P, R, Items extends keyof R & string>(
    descriptor: RequestDescriptor<P, R> & { readonly items: Items },
    ...rest: CallArguments<NoInfer<Params<P>>, CallOptions>
  ): AsyncIterable<ItemOf<R[Items]>>;
  paginate(
    descriptor: RequestDescriptor<unknown, unknown>,
    params: object = {},
    options: CallOptions = {},
  ): AsyncIterable<unknown> {
    const { method, items } = descriptor;
    if (items === undefined) throw new TypeError(`The method ${method} is not paginated. Use request().`);
    const readPage = (cursor: string | undefined): Promise<unknown> =>
      this.request(descriptor, cursor === undefined ? params : { ...params, cursor }, options);
    return { [Symbol.asyncIterator]: () => walkPages(readPage, items, this.limits.maxPages) };
  }

  /** Returns the server's capabilities, versions and instructions, and throws if it lacks this client's revision. */
  async discover(options?: CallOptions): Promise<Mcp.DiscoverResult> {
    const result = await this.request(DiscoverRequest, {}, options);
    checkVersions(result.supportedVersions);
    return result;
  }

  /**
   * Calls a tool, and validates its structured result. A tool's own failure is a result with `isError`.
   *
   * @param tool The tool's name, or its definition from `defineTool`, which types the arguments and the result.
   * @example
   * const result = await client.callTool(quote, { sku: 'tea' }, { timeoutMs: 5000 });
   * if (!result.isError) console.log(result.structuredContent.total);
   */
  callTool<Tool extends ToolDefinition | string, Manual extends boolean = false>(
    tool: Tool,
    ...rest: CallArguments<ToolArguments<Tool>, CallToolOptions<Manual>>
  ): Promise<Outcome<ToolResult<Tool>, Manual>>;
  async callTool(
    tool: ToolDefinition | string,
    args: unknown = {},
    options: CallToolOptions = {},
  ): Promise<Mcp.Result> {
    const definition: ToolDefinition = typeof tool === 'string' ? { name: tool } : tool;
    const { name, output } = definition;
    // Other SDKs take the request's params here. As a definition, they would run the tool without its arguments.
    if (definition.arguments !== undefined)
      throw new TypeError('The arguments come after the tool, as in callTool(name, args).');
    const compiled = output && this.#tools.compile(name, output);
    if (isPromise(compiled)) await compiled;

    const state: CallState = { spentMs: 0, checksListed: !output, listedOutput: undefined };
    const own = typeof tool === 'string' ? undefined : tool;
    const params = { name, arguments: args };
    const result = await this.#call(
      CallToolRequest,
      options.params ? { ...options.params, ...params } : params,
      options,
      state,
      own,
    );
    if (!isComplete(result)) return result;
    return this.#tools.check(definition, state.listedOutput, result as Mcp.CallToolResult, options);
  }

  /** Returns the listed tool of this name, or `undefined`. It reads the list only as far as that tool. */
  async getTool(name: string, options?: CallOptions): Promise<Mcp.Tool | undefined> {
    for await (const tool of this.tools(options)) if (tool.name === name) return tool;
    return undefined;
  }

  /** Returns a prompt's messages, filled in with `args`. */
  getPrompt<Manual extends boolean = false>(
    name: string,
    args?: Record<string, string>,
    options?: RoundOptions<Manual>,
  ): Promise<Outcome<Mcp.GetPromptResult, Manual>> {
    return this.request(GetPromptRequest, { name, arguments: args }, options);
  }

  /** Returns a resource's contents. For a template, make the URI with `expandUriTemplate`. */
  readResource<Manual extends boolean = false>(
    uri: string,
    options?: RoundOptions<Manual>,
  ): Promise<Outcome<Mcp.ReadResourceResult, Manual>> {
    return this.request(ReadResourceRequest, { uri }, options);
  }

  /** Returns suggestions for a prompt's argument or a template's variable. */
  complete(params: Params<Mcp.CompleteRequestParams>, options?: CallOptions): Promise<Mcp.CompleteResult> {
    return this.request(CompleteRequest, params, options);
  }

  /** Returns one page of tools. `tools()` walks them all. */
  listTools(options: PageOptions = {}): Promise<Mcp.ListToolsResult> {
    return this.request(ListToolsRequest, { cursor: options.cursor }, options);
  }

  /** Returns one page of prompts. `prompts()` walks them all. */
  listPrompts(options: PageOptions = {}): Promise<Mcp.ListPromptsResult> {
    return this.request(ListPromptsRequest, { cursor: options.cursor }, options);
  }

  /** Returns one page of resources. `resources()` walks them all. */
  listResources(options: PageOptions = {}): Promise<Mcp.ListResourcesResult> {
    return this.request(ListResourcesRequest, { cursor: options.cursor }, options);
  }

  /** Returns one page of resource templates. `resourceTemplates()` walks them all. */
  listResourceTemplates(options: PageOptions = {}): Promise<Mcp.ListResourceTemplatesResult> {
    return this.request(ListResourceTemplatesRequest, { cursor: options.cursor }, options);
  }

  /** Walks every tool, as in `for await (const tool of client.tools())`. */
  tools(options?: CallOptions): AsyncIterable<Mcp.Tool> {
    return this.paginate(ListToolsRequest, {}, options);
  }

  /** Walks every prompt. */
  prompts(options?: CallOptions): AsyncIterable<Mcp.Prompt> {
    return this.paginate(ListPromptsRequest, {}, options);
  }

  /** Walks every resource. */
  resources(options?: CallOptions): AsyncIterable<Mcp.Resource> {
    return this.paginate(ListResourcesRequest, {}, options);
  }

  /** Walks every resource template. */
  resourceTemplates(options?: CallOptions): AsyncIterable<Mcp.ResourceTemplate> {
    return this.paginate(ListResourceTemplatesRequest, {}, options);
  }

  /**
   * Subscribes to changes, and resolves once the server has acknowledged. The stream reopens by itself.
   *
   * @example
   * const subscription = await client.listen({ toolsListChanged: true }, { onListChanged: reload });
   */
  listen(filter: Mcp.SubscriptionFilter, options: ListenOptions = {}): Promise<Subscription> {
    return subscribe(this, this.#config, filter, options);
  }

  /** The limits in force, with their defaults filled in. */
  get limits(): Readonly<ClientLimits> {
    return this.#config.limits;
  }

  /** The extensions that the client was given. */
  get extensions(): readonly ClientExtension[] {
    return this.#extensions;
  }

  /** For extensions: tells `onWarning` of something that went wrong without failing a call. */
  warn(message: string): void {
    this.#config.warn(message);
  }

  /**
   * Adds middleware, which sees each round of every call and runs outside the cache. The first added is the outermost.
   *
   * @example
   * client.use((next) => (call) => next({ ...call, options: { ...call.options, fresh: true } }));
   */
  use(middleware: ClientMiddleware): void {
    this.#middleware.push(middleware);
    this.#send = chain(this.#middleware, this.#sendRound);
  }

  /** Advertises an extension under `capabilities.extensions`, or replaces its settings. */
  addExtension(id: string, settings: Mcp.JSONObject = {}): void {
    advertise(this.#config.capabilities, id, settings);
  }

  /** Whether this client advertises the extension. `discover()` tells what the server advertises. */
  hasExtension(id: string): boolean {
    return isAdvertised(this.#config.capabilities, id);
  }

  /** Fails the calls in flight, ends subscriptions, and stops a server that the transport started. */
  close(): Promise<void> {
    this.#closed.abort(new LocalError('closed', 'The client is closed.'));
    return (this.#closing ??= this.#shutDown());
  }

  async #shutDown(): Promise<void> {
    const { transport, warn } = this.#config;
    const hooks = this.#extensions.map(({ client }) =>
      Promise.resolve()
        .then(() => client?.close?.(this))
        .catch((error: unknown) => warn(`An extension's close hook threw: ${messageOf(error)}`)),
    );
    await Promise.all([transport.close(), ...hooks]);
  }

  /** Builds a call's first round, and sends it down the chain. */
  #call(
    descriptor: RequestDescriptor<unknown, unknown>,
    given: object,
    options: RoundOptions,
    state: CallState,
    tool?: ToolDefinition,
  ): Promise<Mcp.Result> {
    const { meta, inputResponses, requestState } = options;
    const _meta = {
      [MetaKey.protocolVersion]: PROTOCOL_VERSION,
      [MetaKey.clientInfo]: this.#identity,
      [MetaKey.clientCapabilities]: capabilitiesFor(this.#config, options),
      ...(given as { _meta?: object } | undefined)?._meta,
      // A gateway passes on its caller's `_meta`, and the version must still match the header.
      ...(meta && { ...meta, [MetaKey.protocolVersion]: PROTOCOL_VERSION }),
    };
    const input =
      (inputResponses ?? requestState) === undefined ? undefined : { inputResponses, requestState };
    const params = { ...given, ...input, _meta };
    const call: StatefulCall = {
      method: descriptor.method,
      descriptor,
      params,
      options,
      tool,
      [STATE]: state,
    };
    return this.#send(call);
  }

  #follow(result: Mcp.Result, call: ClientCall): MaybePromise<Mcp.Result> | undefined {
    return this.#extensions
      .flatMap(({ client }) => client?.results ?? [])
      .find(({ resultType, methods }) => resultType === result.resultType && methods.includes(call.method))
      ?.follow(result, this, call);
  }
}
