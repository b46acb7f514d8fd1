import type {
  CallToolRequestParams,
  CompleteRequestParams,
  GetPromptRequestParams,
  PaginatedRequestParams,
  ReadResourceRequestParams,
  RequestDescriptor,
  Result,
} from '../../../generated/index.js';
import type { HeaderParam } from '../../protocol/header-params.js';
import { isPromise, type MaybePromise } from '../../util/promises.js';
import type { Repairer } from '../../validation/repair.js';
import type { Check } from '../../validation/schema.js';
import type { Context } from '../context.js';
import type { Access } from './access.js';
import type { ToolOptions } from './types.js';

/** A tool call whose caller may use the tool, and whose arguments are valid. */
export interface ToolInvocation {
  /** The arguments after any repair, and before the tool's schema parsed them. */
  readonly arguments: Record<string, unknown>;
  /** The request's whole params. */
  readonly params: CallToolRequestParams;
  readonly ctx: Context;
  /** Runs the inner wrappers and the handler. Where the call becomes a task, it returns the task and not its result. */
  run(): MaybePromise<Result>;
}

/** What an extension puts around a tool's handler. A `ToolError` that it throws becomes an `isError` result. */
export type ToolWrapper = (invocation: ToolInvocation) => MaybePromise<Result>;

/** What each step of a tool call needs to know of the tool. */
export interface ToolEntry extends Access {
  readonly definition: ToolOptions;
  readonly headerParams: readonly HeaderParam[];
  readonly checkInput: Check;
  readonly repair: Repairer;
  readonly wrappers: ToolWrapper[];
  /** The wrappers that may run the handler somewhere else. They come inside the others. */
  readonly diverters: ToolWrapper[];
  handler(parsed: unknown, ctx: Context, params: CallToolRequestParams): unknown;
  /** Checks what the handler returned, and makes the result of it. */
  readonly toResult: (returned: unknown) => MaybePromise<Result>;
}

/** A prompt, a resource or a completer, ready to answer a request. */
export interface Answerer<Params> extends Access {
  answer(params: Params, ctx: Context): MaybePromise<Result>;
}

/** A tool of a mounted server. The steps after its headers run wherever it leads. */
export type PassedTool<Params = CallToolRequestParams> = Answerer<Params> & Pick<ToolEntry, 'headerParams'>;

/** For each kind of feature, what it is looked up by and what is found. */
export interface Lookups {
  tool: { key: string; entry: ToolEntry | PassedTool };
  prompt: { key: string; entry: Answerer<GetPromptRequestParams> };
  resource: { key: string; entry: Answerer<ReadResourceRequestParams> };
  completer: { key: CompleteRequestParams['ref']; entry: Answerer<CompleteRequestParams> };
}

export type Finders = {
  readonly [Kind in keyof Lookups]: (
    key: Lookups[Kind]['key'],
    ctx: Context,
  ) => MaybePromise<Lookups[Kind]['entry'] | undefined>;
};

export type ListDescriptor<Page = unknown> = RequestDescriptor<PaginatedRequestParams, Page>;

/** Somewhere that tools, prompts and resources come from, such as the registered features or a user's own source. */
export interface Provider {
  /** Marks the cursors of its pages. The first provider's go unmarked, so that its pages can be sent as they are. */
  readonly id: string;
  /** Set where its first page is added to the last one of the provider before it. */
  readonly joinsPage?: boolean;
  /** Whether it has anything to add to this list. */
  lists(descriptor: ListDescriptor): boolean;
  /** Returns one page, without what is hidden from the caller. */
  list(descriptor: ListDescriptor, params: PaginatedRequestParams, ctx: Context): MaybePromise<Result>;
  /** Each returns the feature even if the caller may not use it, so that a later provider cannot serve it instead. */
  readonly find: Finders;
  /** Returns why it refused a URI that looks like one of its own, for when no provider has that resource. */
  whyNoResource?(uri: string, ctx: Context): string | undefined;
}

export type Providers = readonly [Provider, ...Provider[]];

/** Returns the feature from the first provider that has it, whoever may use it. */
export function findFirst<Kind extends keyof Lookups>(
  providers: Providers,
  kind: Kind,
  key: Lookups[Kind]['key'],
  ctx: Context,
  from = 0,
): MaybePromise<Lookups[Kind]['entry'] | undefined> {
  const found = providers[from]?.find[kind](key, ctx);
  if (from >= providers.length - 1) return found;
  if (!isPromise(found)) return found ?? findFirst(providers, kind, key, ctx, from + 1);
  return found.then((entry) => entry ?? findFirst(providers, kind, key, ctx, from + 1));
}
