import {
  CallToolRequest,
  CompleteRequest,
  GetPromptRequest,
  InvalidParamsError,
  ListToolsRequest,
  ProtocolError,
  ReadResourceRequest,
  type ListToolsResult,
  type PaginatedRequestParams,
  type Result,
  type Tool,
} from '../../../generated/index.js';
import { RefusalCode } from '../../protocol/errors.js';
import { BoundedMap } from '../../util/bounded-map.js';
import { ignore, type MaybePromise } from '../../util/promises.js';
import { quote } from '../../util/text.js';
import type { ArgumentsConfig } from '../../validation/repair.js';
import type { Context } from '../context.js';
import { finishResult } from '../results.js';
import type { Answerer, Finders, ListDescriptor, Provider, ToolEntry } from './provider.js';
import { listedTool } from './tools.js';

type Handler = (params: unknown, ctx: Context) => MaybePromise<Result>;

/** How many pages a search for one tool may read. It ends the search of a list that has no end. */
const MAX_PAGES_SEARCHED = 1000;

/** The provider that a user makes by giving `server.handle` the methods of tools, prompts, resources or completions. */
export class Source implements Provider {
  readonly id = 's';
  readonly #handlers = new Map<string, Handler>();
  readonly #config: ArgumentsConfig;
  readonly #wrap: (tool: ToolEntry) => ToolEntry;
  /** The cursor of the page on which each caller last saw each tool, so that a call reads one page and not all. */
  readonly #cursors = new BoundedMap<string>(50_000, 16 * 1024 * 1024);

  readonly find: Finders = {
    tool: (name, ctx) => this.#findTool(name, ctx),
    prompt: () => this.#answerer(GetPromptRequest),
    resource: () => this.#answerer(ReadResourceRequest),
    completer: () => this.#answerer(CompleteRequest),
  };

  /** @param wrap Puts the extensions' wrappers around a tool. */
  constructor(config: ArgumentsConfig, wrap: (tool: ToolEntry) => ToolEntry) {
    this.#config = config;
    this.#wrap = wrap;
  }

  add(method: string, handler: Handler): void {
    if (this.#handlers.has(method)) throw new TypeError(`The method ${method} already has a handler.`);
    this.#handlers.set(method, handler);
  }

  handles(method: string): boolean {
    return this.#handlers.has(method);
  }

  lists({ method }: ListDescriptor): boolean {
    return this.handles(method);
  }

  async list(descriptor: ListDescriptor, params: PaginatedRequestParams, ctx: Context): Promise<Result> {
    const page = finishResult(
      await (this.#handlers.get(descriptor.method) as Handler)(params, ctx),
      descriptor,
    );
    if (descriptor === ListToolsRequest && params.cursor !== undefined) {
      for (const { name } of (page as ListToolsResult).tools) {
        const key = cursorKey(name, ctx);
        this.#cursors.set(key, params.cursor, key.length + params.cursor.length);
      }
    }
    return page;
  }

  #answerer({ method }: { method: string }): Answerer<unknown> | undefined {
    const answer = this.#handlers.get(method);
    return answer && { answer };
  }

  async #findTool(name: string, ctx: Context): Promise<ToolEntry | undefined> {
    const handler = this.#handlers.get(CallToolRequest.method);
    if (!handler) return undefined;
    const listed = this.lists(ListToolsRequest) ? await this.#search(name, ctx) : undefined;
    return this.#wrap(listedTool(listed ?? { name }, handler, this.#config));
  }

  /** Returns the tool as the source lists it to this caller now. No listing is kept, since it may change at any time. */
  async #search(name: string, ctx: Context): Promise<Tool | undefined> {
    const read = async (cursor: string | undefined): Promise<{ tool?: Tool; nextCursor?: string }> => {
      const page = (await this.list(ListToolsRequest, { _meta: ctx.meta, cursor }, ctx)) as ListToolsResult;
      return { tool: page.tools.find((tool) => tool.name === name), nextCursor: page.nextCursor };
    };
    const lastCursor = this.#cursors.get(cursorKey(name, ctx));
    // The cursor may have expired, and then the search starts from the first page.
    const seenAgain = lastCursor === undefined ? undefined : await read(lastCursor).catch(ignore);
    if (seenAgain?.tool) return seenAgain.tool;
    try {
      for (let pages = 0, cursor: string | undefined; pages < MAX_PAGES_SEARCHED; pages++) {
        const { tool, nextCursor } = await read(cursor);
        if (tool || nextCursor === undefined) return tool;
        ctx.signal.throwIfAborted();
        cursor = nextCursor;
      }
    } catch (error) {
      // A caller may have the scopes to call and not those to list. No tool is listed to such a caller.
      if (error instanceof ProtocolError && error.code === RefusalCode.Forbidden) return undefined;
      throw error;
    }
    throw new InvalidParamsError(
      `The tool ${quote(name)} is not on the first ${MAX_PAGES_SEARCHED} pages of the list.`,
    );
  }
}

function cursorKey(name: string, { auth }: Context): string {
  return JSON.stringify([auth?.id, name]);
}
