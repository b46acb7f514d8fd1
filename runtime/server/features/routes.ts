import {
  CallToolRequest,
  CompleteRequest,
  GetPromptRequest,
  ListPromptsRequest,
  ListResourcesRequest,
  ListResourceTemplatesRequest,
  ListToolsRequest,
  MAX_COMPLETION_VALUES,
  ReadResourceRequest,
  type CompleteResult,
  type PaginatedRequestParams,
  type ProtocolError,
  type RequestDescriptor,
  type Result,
  type ServerCapabilities,
} from '../../../generated/index.js';
import { andThen, type MaybePromise } from '../../util/promises.js';
import type { Context } from '../context.js';
import type { Route } from '../dispatcher.js';
import { resourceNotFound, unknownFeature } from '../failures.js';
import type { ServerConfig } from '../options.js';
import { finishResult } from '../results.js';
import type { ListKind } from '../subscriptions/hub.js';
import { isVisible, requireScopes } from './access.js';
import { findFirst, type Answerer, type ListDescriptor, type Lookups, type Providers } from './provider.js';
import { callTool, checkToolHeaders } from './tools.js';

export type FeatureKind = ListKind | 'completions';

/** What a server declares once it has had a feature of the kind. */
export const FEATURE_CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { listChanged: true, subscribe: true },
  completions: {},
} satisfies Pick<ServerCapabilities, FeatureKind>;

/** Returns the feature from the first provider that has it, and throws unless the caller may use it. */
function findUsable<Kind extends keyof Lookups>(
  providers: Providers,
  kind: Kind,
  key: Lookups[Kind]['key'],
  ctx: Context,
): MaybePromise<Lookups[Kind]['entry']> {
  return andThen(findFirst(providers, kind, key, ctx), (entry) => {
    if (!entry && kind === 'resource') {
      const reasons = providers.map((provider) => provider.whyNoResource?.(key as string, ctx));
      throw resourceNotFound(key as string, reasons.find(Boolean));
    }
    if (!entry || !isVisible(entry, ctx)) throw notFound(kind, key);
    requireScopes(ctx, entry.scopes);
    return entry;
  });
}

function notFound(kind: keyof Lookups, key: Lookups[keyof Lookups]['key']): ProtocolError {
  if (typeof key === 'string') return kind === 'resource' ? resourceNotFound(key) : unknownFeature(kind, key);
  return key.type === 'ref/prompt' ? unknownFeature('prompt', key.name) : unknownFeature('resource', key.uri);
}

/**
 * Returns one page of a list, in which each provider's pages follow those of the one before. A cursor is a provider's
 * id, alone for its first page, or else with a colon and that provider's own cursor, which may be empty.
 */
function listPage(
  providers: Providers,
  descriptor: ListDescriptor,
  params: PaginatedRequestParams,
  ctx: Context,
): MaybePromise<Result> {
  const [first] = providers;
  const listing = providers.filter((provider) => provider.lists(descriptor));
  if (listing.every((provider) => provider === first)) return first.list(descriptor, params, ctx);

  const { cursor } = params;
  const [id] = cursor?.split(':', 1) ?? [];
  const provider = listing.find((each) => cursor === undefined || each.id === id) ?? first;
  const prefix = provider === first ? '' : `${provider.id}:`;
  const ownCursor = provider !== first && cursor === id ? undefined : cursor?.slice(prefix.length);
  return andThen(provider.list(descriptor, { ...params, cursor: ownCursor }, ctx), (outcome) => {
    const page = finishResult(outcome, descriptor);
    const next = listing[listing.indexOf(provider) + 1];
    page.nextCursor = page.nextCursor === undefined ? next?.id : prefix + String(page.nextCursor);
    // All pages of a list must have one scope.
    if (listing.length > 1) page.cacheScope = 'private';
    if (!next?.joinsPage || page.nextCursor !== next.id) return page;
    const items = descriptor.items as string;
    return andThen(listPage(providers, descriptor, { ...params, cursor: next.id }, ctx), (joined) => ({
      ...joined,
      [items]: [page[items], joined[items]].flat(),
      ttlMs: Math.min(Number(page.ttlMs), Number(joined.ttlMs)),
    }));
  });
}

function cutCompletion(result: CompleteResult, limit: number): Result {
  const { values, total = values.length } = result.completion;
  return values.length > limit
    ? { ...result, completion: { values: values.slice(0, limit), total, hasMore: true } }
    : result;
}

/** Returns the methods that serve each kind of feature from the providers. */
export function featureRoutes(providers: Providers, { limits }: ServerConfig): Record<FeatureKind, Route[]> {
  const list = (descriptor: ListDescriptor): Route<PaginatedRequestParams> => ({
    descriptor,
    handle: (params, ctx) => listPage(providers, descriptor, params, ctx),
  });
  /** A route in two steps, of which a handler that has waited passes the first again in each round. */
  const use = <Params, Entry>(
    descriptor: RequestDescriptor<Params, unknown>,
    authorize: (params: Params, ctx: Context) => MaybePromise<Entry>,
    answer: (entry: Entry, params: Params, ctx: Context) => MaybePromise<Result>,
  ): Route<Params> => ({
    descriptor,
    authorize,
    handle: (params, ctx) => andThen(authorize(params, ctx), (entry) => answer(entry, params, ctx)),
  });
  const answer = <Params>(entry: Answerer<Params>, params: Params, ctx: Context): MaybePromise<Result> =>
    entry.answer(params, ctx);
  const maxCompletionValues = Math.min(limits.maxCompletionValues, MAX_COMPLETION_VALUES);
  return {
    tools: [
      list(ListToolsRequest),
      use(
        CallToolRequest,
        (params, ctx) =>
          andThen(findUsable(providers, 'tool', params.name, ctx), (tool) =>
            checkToolHeaders(tool, params, ctx),
          ),
        callTool,
      ),
    ],
    prompts: [
      list(ListPromptsRequest),
      use(GetPromptRequest, ({ name }, ctx) => findUsable(providers, 'prompt', name, ctx), answer),
    ],
    resources: [
      list(ListResourcesRequest),
      list(ListResourceTemplatesRequest),
      use(ReadResourceRequest, ({ uri }, ctx) => findUsable(providers, 'resource', uri, ctx), answer),
    ],
    completions: [
      use(
        CompleteRequest,
        ({ ref }, ctx) => findUsable(providers, 'completer', ref, ctx),
        async (completer, params, ctx) =>
          cutCompletion((await completer.answer(params, ctx)) as CompleteResult, maxCompletionValues),
      ),
    ],
  };
}
