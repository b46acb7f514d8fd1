import { TOOL_META_OWNERS, type SubscriptionFilter } from '../../generated/index.js';
import type { ToolDefinition } from '../protocol/define-tool.js';
import type { ExtensionIdentity } from '../protocol/extension.js';
import { valueAt } from '../protocol/header-params.js';
import type { MaybePromise } from '../util/promises.js';
import type { Context } from './context.js';
import type { ToolEntry, ToolWrapper } from './features/provider.js';
import type { ListenGrant } from './subscriptions/hub.js';

/** What an extension can do on a server. `S` is the `Server`. Every hook is optional. */
export interface Hooks<S> {
  /** The values of `resultType` that the extension adds. Only a client that declares the extension may get them. */
  readonly resultTypes?: readonly string[];
  /** The options that it adds to a tool's definition. They stay out of the list. An option that nobody claims is refused. */
  readonly toolOptions?: readonly string[];
  /** The keys of a tool's `_meta` that it takes care of. */
  readonly toolMetaKeys?: readonly string[];
  /** Called once, when the extension is added. Add its methods here, with `server.handle`. */
  install?(server: S): void;
  /** Asked after `install`. Return true if the extension shows that replicas share the work, which turns on replay. */
  isReplicated?(server: S): boolean;
  /** Called when the first transport begins to serve. A throw stops the start-up. */
  start?(server: S): void;
  /** Called when the last transport has closed. `start` may follow again. */
  stop?(server: S): MaybePromise<void>;
  /** Called for each registered tool at start-up, and for each that is added while serving. A throw refuses the tool. */
  checkTool?(definition: ToolDefinition, server: S): void;
  /**
   * Returns what to put around a tool's handler, if anything. The first extension's wrapper is the outermost.
   * It is called once for a registered tool, where a throw refuses the tool, and at each call for any other.
   */
  wrapTool?(definition: ToolDefinition, server: S): ToolWrapper | undefined;
  /**
   * Like `wrapTool`, for an extension that may run the handler somewhere else, as Tasks does. This wrapper comes
   * inside all the others, so that none of them is skipped.
   */
  divertTool?(definition: ToolDefinition, server: S): ToolWrapper | undefined;
  /** Called for each `subscriptions/listen`. Send on the topics that it grants with `server.publish`. */
  listen?(filter: SubscriptionFilter, ctx: Context, server: S): MaybePromise<ListenGrant | undefined>;
}

/** An extension's identity, and its hooks for a server. */
export interface ExtensionOf<S> extends ExtensionIdentity {
  readonly server?: Hooks<S>;
}

/** A server's extensions. Each method calls one hook on all of them, in the order in which they were added. */
export class Extensions<S> {
  readonly #server: S;
  readonly #report: (error: unknown) => unknown;
  readonly all: ExtensionOf<S>[] = [];

  constructor(server: S, report: (error: unknown) => unknown) {
    this.#server = server;
    this.#report = report;
  }

  has(extension: ExtensionOf<S>): boolean {
    return this.all.includes(extension);
  }

  /** Installs an extension, which also wraps the `tools` that are there already. */
  add(extension: ExtensionOf<S>, tools: readonly ToolEntry[]): void {
    this.all.push(extension);
    extension.server?.install?.(this.#server);
    for (const tool of tools) this.wrap(tool, [extension]);
  }

  /** Returns the extension that has claimed a result type, a tool option or a key of a tool's `_meta`. */
  ownerOf(claim: 'resultTypes' | 'toolOptions' | 'toolMetaKeys', name: string): ExtensionOf<S> | undefined {
    return this.all.find(({ server }) => server?.[claim]?.includes(name));
  }

  wrap<Tool extends ToolEntry>(tool: Tool, extensions = this.all): Tool {
    for (const { server: hooks } of extensions) {
      const wrapper = hooks?.wrapTool?.(tool.definition, this.#server);
      const diverter = hooks?.divertTool?.(tool.definition, this.#server);
      if (wrapper) tool.wrappers.push(wrapper);
      if (diverter) tool.diverters.push(diverter);
    }
    return tool;
  }

  get wrapsTools(): boolean {
    return this.all.some(({ server }) => server?.wrapTool);
  }

  /** Returns the wrappers for a tool that runs somewhere else. */
  wrappersOf(definition: ToolDefinition): ToolWrapper[] {
    return this.all.flatMap(({ server: hooks }) => hooks?.wrapTool?.(definition, this.#server) ?? []);
  }

  checkTool(definition: ToolDefinition): void {
    // An extension that is absent cannot object, so the schema's overlay says which keys need one.
    for (const [path, refusal] of Object.entries(TOOL_META_OWNERS)) {
      const keys = path.split('.');
      const value = valueAt(definition._meta, keys);
      if (value !== undefined && !this.ownerOf('toolMetaKeys', keys[0] as string))
        throw new TypeError(refusal.replace('{value}', () => String(value)));
    }
    for (const { server: hooks } of this.all) hooks?.checkTool?.(definition, this.#server);
  }

  async listen(filter: SubscriptionFilter, ctx: Context): Promise<ListenGrant[]> {
    const grants: ListenGrant[] = [];
    for (const { server: hooks } of this.all) {
      const grant = await hooks?.listen?.(filter, ctx, this.#server);
      if (grant?.topics.length) grants.push(grant);
    }
    return grants;
  }

  /** Starts the extensions, and then runs `andAlso`. If anything throws, those that had started are stopped again. */
  start(andAlso: () => void): void {
    const started: ExtensionOf<S>[] = [];
    try {
      for (const extension of this.all) {
        extension.server?.start?.(this.#server);
        started.push(extension);
      }
      andAlso();
    } catch (error) {
      void this.stop(started);
      throw error;
    }
  }

  async stop(extensions = this.all): Promise<void> {
    const stop = async ({ server: hooks }: ExtensionOf<S>): Promise<void> => hooks?.stop?.(this.#server);
    await Promise.all(extensions.map((extension) => stop(extension).catch(this.#report)));
  }
}
