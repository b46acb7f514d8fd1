import * as codecs from '../../generated/codecs.js';
import {
  DiscoverRequest,
  LIST_CHANGED,
  PROTOCOL_VERSION,
  ResourceUpdatedNotification,
  ServerCapabilities,
  type DiscoverResult,
  type Implementation,
  type InputRequiredResult,
  type JSONObject,
  type PromptArgument,
  type RequestDescriptor,
} from '../../generated/index.js';
import { advertise, isAdvertised } from '../protocol/extension.js';
import type { TemplateVariables } from '../protocol/uri-template/variables.js';
import type { MaybePromise } from '../util/promises.js';
import { explainFailure } from '../util/text.js';
import type { Schema } from '../validation/schema.js';
import type { Context, OutboundNotification } from './context.js';
import { declarationsOf } from './decorators.js';
import { Dispatcher, type Route, type ServerMiddleware } from './dispatcher.js';
import { registeredPrompt } from './features/prompts.js';
import { Registry } from './features/registry.js';
import { FEATURE_CAPABILITIES, featureRoutes, type FeatureKind } from './features/routes.js';
import { Source } from './features/source.js';
import { checkToolOptions, registeredTool } from './features/tools.js';
import type * as Feature from './features/types.js';
import { Extensions, type ExtensionOf, type Hooks } from './hooks.js';
import type { MountOptions, SourceOf } from './mount/options.js';
import { Mounts } from './mount/mounts.js';
import { INSIDE, type Inside } from './mount/server-link.js';
import { readConfig, type ServerConfig, type ServerSettings } from './options.js';
import { runToolDetached, type AroundRun, type ToolRun, type ToolRunOutcome } from './run-tool.js';
import { RUN_TOOL } from './seams.js';
import { Serving, type Intake } from './serving.js';
import { Hub, type ListKind } from './subscriptions/hub.js';
import { listenRoute } from './subscriptions/listen.js';
import { resourceTopic, resourceUpdates } from './subscriptions/resource-updates.js';

/** What an extension can do on a server. */
export type ServerHooks = Hooks<Server>;
/** An extension, for a server's `extensions` option. */
export type ServerExtension = ExtensionOf<Server>;

/** A server's identity, settings and limits. Only `name` and `version` are required. */
export interface ServerOptions extends ServerSettings {
  /** Extensions to advertise and install, such as `tasks()`. */
  extensions?: readonly ServerExtension[];
}

export type { Intake, RunningRequest } from './serving.js';

/** Names a feature for an error. Other SDKs take the name first, so that mistake is told apart. */
function labelOf(kind: string, options: { name: string }): string {
  if (typeof options === 'string') throw new TypeError(`Write server.${kind}({ name, … }, handler).`);
  return `${kind} "${options.name}"`;
}

/**
 * An MCP server. Build it once, add its features, and hand it to a transport such as `serveStdio` or `serveHttp`.
 * All requests share it, and everything about one request is on that request's `ctx`.
 *
 * @example
 * const server = new Server({ name: 'maths', version: '1.0.0' });
 * server.tool({ name: 'ping' }, () => 'pong');
 * await serveStdio(server);
 */
export class Server {
  readonly #config: ServerConfig;
  readonly #capabilities: ServerCapabilities;
  readonly #extensions: Extensions<Server>;
  readonly #dispatcher: Dispatcher;
  readonly #registry: Registry;
  readonly #source: Source;
  readonly #routes: ReturnType<typeof featureRoutes>;
  readonly #aroundRuns: AroundRun[] = [];
  readonly #hub: Hub;
  readonly #declared = new Set<FeatureKind>();
  readonly #mounts: Mounts;
  readonly #serving: Serving;
  /** @internal What a server that mounts this one may reach of it. */
  readonly [INSIDE]: Inside;

  constructor(options: ServerOptions) {
    const config = (this.#config = readConfig(options));
    const extensions = (this.#extensions = new Extensions<Server>(this, config.report));
    const dispatcher = (this.#dispatcher = new Dispatcher(
      config,
      (type) => (extensions.ownerOf('resultTypes', type) ?? mounts.relay.ownerOf(type))?.id,
    ));
    const registry = (this.#registry = new Registry(config));
    const source = (this.#source = new Source(config, (tool) => extensions.wrap(tool)));
    const hub = (this.#hub = new Hub(config, options.bus));
    const inside: Inside = (this[INSIDE] = {
      config,
      dispatcher,
      registry,
      changes: () => hub.changes,
      extensions: () => [...extensions.all, ...mounts.relay.extensions],
      mounted: () => mounts.insides,
      nameOfScoped: () => this.#nameOfScoped(),
      open: () => this.open(),
    });
    const mounts: Mounts = (this.#mounts = new Mounts({
      config,
      source,
      inside,
      addRoute: (route) => dispatcher.addRoute(route),
      advertise: ({ id, settings }) => this.hasExtension(id) || this.addExtension(id, settings),
      hasExtension: (id) => this.hasExtension(id),
      listChanged: (method) => this.#listsChanged(method),
      extensions,
    }));
    const providers = [registry, mounts, source] as const;
    this.#routes = featureRoutes(providers, config);
    this.#serving = new Serving(config, dispatcher, {
      start: () => this.#start(),
      stop: () => Promise.all([extensions.stop(), mounts.stop()]),
      release: () => hub.stop(),
    });

    const given = structuredClone(codecs.ServerCapabilities.decode(options.capabilities ?? {}));
    const { extensions: advertised = {}, ...capabilities } = given;
    this.#capabilities = capabilities;
    for (const kind of Object.keys(FEATURE_CAPABILITIES) as FeatureKind[])
      if (capabilities[kind]) this.#declare(kind);
    for (const [id, settings] of Object.entries(advertised)) this.addExtension(id, settings);

    const { instructions } = options;
    const discovery = { supportedVersions: [PROTOCOL_VERSION], capabilities, instructions, ...config.cache };
    // Each request gets a copy, since middleware may change what it is given.
    const describe = (): DiscoverResult => structuredClone(discovery) as DiscoverResult;
    dispatcher.addRoute({
      descriptor: DiscoverRequest,
      handle: (_, ctx) => (mounts.size > 0 ? mounts.discover(describe, ctx) : describe()),
    });
    dispatcher.addRoute(
      listenRoute(
        hub,
        capabilities,
        resourceUpdates(providers, dispatcher),
        (filter, ctx) => extensions.listen(filter, ctx),
        (filter, updates, ctx) => mounts.listen(filter, updates, ctx),
      ),
    );
    for (const extension of options.extensions ?? []) this.extend(extension);
  }

  /**
   * Adds a tool. The handler gets the arguments as `input` parsed them. With an `output` schema it returns the value
   * itself, and without one it returns text or content blocks. Throw a `ToolError` to tell the model what went wrong.
   *
   * @throws TypeError if the name is taken, or the definition is not valid.
   * @example
   * server.tool(
   *   { name: 'add', input: z.object({ a: z.number(), b: z.number() }), output: z.object({ sum: z.number() }) },
   *   ({ a, b }) => ({ sum: a + b }),
   * );
   */
  tool<Input extends Schema | undefined = undefined, Output extends Schema | undefined = undefined>(
    definition: Feature.ToolOptions<Input, Output>,
    handler: NoInfer<Feature.ToolHandler<Input, Output>>,
  ): Feature.Registration {
    return this.#add('tools', labelOf('tool', definition), () => {
      const extensions = this.#extensions;
      checkToolOptions(definition, (option) => extensions.ownerOf('toolOptions', option) !== undefined);
      if (this.#isServing) extensions.checkTool(definition);
      const tool = registeredTool(definition, handler, this.#config);
      return this.#registry.tools.add(definition.name, extensions.wrap(tool));
    });
  }

  /**
   * Adds a prompt. The handler returns a string, messages or a whole result.
   *
   * @example
   * server.prompt({ name: 'review', arguments: [{ name: 'code', required: true }] }, ({ code }) => `Review: ${code}`);
   */
  prompt<const List extends readonly PromptArgument[] = [], Input extends Schema | undefined = undefined>(
    options: Feature.PromptOptions<List, Input>,
    handler: NoInfer<Feature.PromptHandler<Feature.PromptArguments<List, Input>>>,
  ): Feature.Registration {
    if (options.complete) this.#declare('completions');
    return this.#add('prompts', labelOf('prompt', options), () => {
      const prompt = registeredPrompt(options as Feature.PromptOptions, handler, this.#config);
      return this.#registry.prompts.add(options.name, prompt);
    });
  }

  /**
   * Adds a static resource, which has a `uri`, or a template, which has a `uriTemplate`. The handler returns text,
   * bytes or contents, or `undefined` if there is no such resource.
   *
   * @example
   * server.resource({ name: 'order', uriTemplate: 'orders://o/{id}' }, ({ id }) => findOrder(id));
   */
  resource<Template extends string = ''>(
    options: Feature.ResourceOptions | Feature.TemplateOptions<Template>,
    handler: NoInfer<Feature.ResourceHandler<TemplateVariables<Template>>>,
  ): Feature.Registration {
    if ((options as Feature.TemplateOptions).complete) this.#declare('completions');
    return this.#add('resources', labelOf('resource', options), () =>
      this.#registry.resources.add(options as Feature.TemplateOptions, handler),
    );
  }

  /** Adds suggestions for a prompt's argument or a template's variable, as `complete` in their options does. */
  completion(target: Feature.CompletionTarget, completer: Feature.Completer): Feature.Registration {
    return this.#add('completions', `completion of "${target.argument}"`, () =>
      this.#registry.addCompleter(target, completer),
    );
  }

  /** Adds the features that an object declares with decorators: all of them or, on an error, none. */
  register(object: object): Feature.Registration {
    const added: Feature.Registration[] = [];
    const remove = (): void => added.forEach((registration) => registration.remove());
    try {
      for (const { kind, options, handler } of declarationsOf(object))
        added.push(Reflect.apply(this[kind], this, [options, handler]) as Feature.Registration);
    } catch (error) {
      remove();
      throw error;
    }
    return { remove };
  }

  /**
   * Serves another server's tools, prompts and resources as this one's. Progress, cancellation, questions, tasks and
   * changes pass through. Removing the mount does not close the source.
   *
   * @param source A `Server` in this process, a `Client` of any other, or a function that returns one for each request.
   * @throws TypeError if the prefix is taken, or the server would mount itself.
   * @example
   * server.mount(billing, { prefix: 'billing', scopes: ['billing'] });
   * server.mount(new Client({ name: 'gateway', version: '1.0.0', transport: httpTransport(url) }), { prefix: 'docs' });
   */
  mount(source: SourceOf<Server>, options: MountOptions = {}): Feature.Registration {
    const remove = explainFailure('The server cannot be mounted.', () =>
      this.#mounts.add(source, options, this.#isServing),
    );
    // What the source has is not known yet, and may change.
    for (const kind of Object.keys(FEATURE_CAPABILITIES) as FeatureKind[]) this.#declare(kind);
    this.#listsChanged();
    return {
      remove: () => {
        remove();
        this.#listsChanged();
      },
    };
  }

  /**
   * Serves a method, given its request class. For a method of tools, prompts, resources or completions, the handler
   * is your own source: its pages follow the registered features, and it gets the calls that none of them takes.
   *
   * @example
   * server.handle(ListResourcesRequest, ({ cursor }) => notes.page(cursor));
   */
  handle<Params, Returned>(
    descriptor: RequestDescriptor<Params, Returned>,
    handler: NoInfer<(params: Params, ctx: Context) => MaybePromise<Returned | InputRequiredResult>>,
  ): void {
    const handle = handler as Route['handle'];
    const kinds = Object.keys(this.#routes) as FeatureKind[];
    const kind = kinds.find((each) =>
      this.#routes[each].some((route) => route.descriptor.method === descriptor.method),
    );
    if (kind === undefined) return this.#dispatcher.addRoute({ descriptor, handle, isExtension: true });
    this.#source.add(descriptor.method, handle);
    this.#declare(kind);
  }

  /**
   * Wraps every method in middleware. The first one added is the outermost.
   *
   * @example
   * server.use((next) => (call) => {
   *   console.error(call.method, call.ctx.auth?.subject);
   *   return next(call);
   * });
   */
  use(middleware: ServerMiddleware): void {
    if (middleware.aroundRun) this.#aroundRuns.push(middleware.aroundRun);
    this.#dispatcher.use(middleware);
  }

  /** Advertises an extension under `capabilities.extensions`, or replaces its settings. `extend` also installs one. */
  addExtension(id: string, settings: JSONObject = {}): void {
    advertise(this.#capabilities, id, settings);
  }

  /** Whether this server advertises the extension. */
  hasExtension(id: string): boolean {
    return isAdvertised(this.#capabilities, id);
  }

  /** Advertises and installs an extension, as an entry in the `extensions` option does. */
  extend(extension: ServerExtension): void {
    if (this.#extensions.has(extension)) return;
    if (extension.id !== undefined) this.addExtension(extension.id, extension.settings);
    this.#extensions.add(extension, this.#registry.tools.entries());
    this.#mounts.adopt([extension]);
    if (extension.server?.isReplicated?.(this)) this.#config.replay ??= true;
    if (this.#isServing) extension.server?.start?.(this);
  }

  /** Tells listeners that a list of your own source has changed. Adding and removing features does this by itself. */
  listChanged(kind: ListKind): void {
    this.#hub.listChanged(kind);
  }

  /** Tells the resource's subscribers, on every replica, that it has changed. It never rejects. */
  resourceUpdated(uri: string): Promise<void> {
    return this.publish(resourceTopic(uri), new ResourceUpdatedNotification({ uri }));
  }

  /** The server's name and version, and the rest of its identity. */
  get info(): Implementation {
    return this.#config.info;
  }

  /** The limits in force, with their defaults filled in. */
  get limits(): ServerConfig['limits'] {
    return this.#config.limits;
  }

  /** What checks plain JSON Schemas. */
  get validator(): ServerConfig['validator'] {
    return this.#config.validator;
  }

  /** The cache hints of its lists. */
  get cache(): ServerConfig['cache'] {
    return this.#config.cache;
  }

  /** The registered tools, as they were defined. */
  get tools(): Feature.ToolOptions[] {
    return this.#registry.tools.entries().map(({ definition }) => definition);
  }

  /** Returns the registered tool of this name, as it was defined. */
  getTool(name: string): Feature.ToolOptions | undefined {
    return this.#registry.tools.get(name)?.definition;
  }

  /** For extensions: sends a notification to the listeners of a topic, on every replica. It never rejects. */
  publish(topic: string, notification: OutboundNotification): Promise<void> {
    return this.#hub.publish(topic, notification);
  }

  /** For extensions: logs an error as the server logs its own, and returns the reference that a client may see. */
  report(error: unknown): string {
    return this.#config.report(error);
  }

  /**
   * For transports: begins to serve. The first transport starts the extensions and the bus, and the last to close
   * stops them.
   *
   * @param options.anonymous Set it where callers are neither verified nor trusted, and so can have no scopes.
   */
  open({ anonymous = false } = {}): Intake {
    const scoped = anonymous ? this.#nameOfScoped() : undefined;
    if (scoped !== undefined)
      throw new TypeError(`"${scoped}" has scopes, so serving it over HTTP needs the auth option.`);
    return this.#serving.open();
  }

  /** @internal What `runTool` calls. */
  [RUN_TOOL](run: ToolRun): Promise<ToolRunOutcome> {
    return this.#aroundRuns.reduceRight<() => Promise<ToolRunOutcome>>(
      (next, around) => () => around(run, next),
      () => runToolDetached(this.#registry.tools.get(run.name), run, this.#config),
    )();
  }

  get #isServing(): boolean {
    return this.#serving.isActive;
  }

  #start(): void {
    for (const tool of this.tools)
      explainFailure(`The tool "${tool.name}" cannot be served.`, () => this.#extensions.checkTool(tool));
    this.#extensions.start(() => {
      this.#mounts.start();
      this.#hub.start();
    });
  }

  #nameOfScoped(): string | undefined {
    return this.#registry.nameOfScoped() ?? this.#mounts.nameOfScoped();
  }

  /** Tells listeners of a change to the list of one method, or to all. */
  #listsChanged(method?: string): void {
    for (const [kind, { invalidates }] of Object.entries(LIST_CHANGED)) {
      const hasChanged = method === undefined || invalidates.some((list) => list === method);
      if (hasChanged && this.#isServing) this.listChanged(kind as ListKind);
    }
  }

  /** A kind stays declared when its last feature goes, since clients that hear of the change will list again. */
  #declare(kind: FeatureKind): void {
    if (this.#declared.has(kind)) return;
    this.#declared.add(kind);
    this.#capabilities[kind] = { ...FEATURE_CAPABILITIES[kind], ...this.#capabilities[kind] };
    for (const route of this.#routes[kind]) this.#dispatcher.addRoute(route);
  }

  /** Runs `add`, which returns the function that undoes it, and tells listeners of both changes. */
  #add(kind: FeatureKind, what: string, add: () => () => void): Feature.Registration {
    const remove = explainFailure(`The ${what} cannot be added.`, add);
    const announce = (): void => {
      if (kind !== 'completions' && this.#isServing) this.listChanged(kind);
    };
    this.#declare(kind);
    announce();
    return {
      remove() {
        remove();
        announce();
      },
    };
  }
}
