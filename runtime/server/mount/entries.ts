// Turns the mount that a request was routed to into what the features' routes call.
import {
  CallToolRequest,
  CompleteRequest,
  GetPromptRequest,
  InvalidParamsError,
  ReadResourceRequest,
  type CallToolRequestParams,
  type CompleteRequestParams,
  type GetPromptRequestParams,
  type ReadResourceRequestParams,
  type Result,
  type Tool,
} from '../../../generated/index.js';
import { findNonFinite } from '../../util/numbers.js';
import type { MaybePromise } from '../../util/promises.js';
import type { ArgumentsConfig } from '../../validation/repair.js';
import { linkOf, type Context } from '../context.js';
import { resourceNotFound, unknownFeature } from '../failures.js';
import { accessOfAll, mayUse } from '../features/access.js';
import type { Answerer, PassedTool, ToolEntry, ToolWrapper } from '../features/provider.js';
import { invokeTool, listedTool } from '../features/tools.js';
import type { ToolOptions } from '../features/types.js';
import type { Extensions } from '../hooks.js';
import type { Round } from '../round.js';
import type { Target } from './claims.js';
import { isUnsupported, type Item } from './listings.js';
import { clashOf, type Candidate, type Routing } from './router.js';

/** What a mounted tool needs of the front. */
export interface ToolFront extends ArgumentsConfig {
  readonly extensions: Pick<Extensions<unknown>, 'wrappersOf'> & { readonly all: readonly unknown[] };
}

/** Returns the entry for the one candidate, or one that names the clash between several. */
export function entryOf<Entry>(
  target: Target,
  routing: Routing,
  build: (candidate: Candidate) => Entry,
): Entry | PassedTool<unknown> | undefined {
  if (routing.length <= 1) return routing[0] && build(routing[0]);
  const error = clashOf(
    target,
    routing.map(({ mount }) => mount),
  );
  return { headerParams: [], answer: () => Promise.reject(error) };
}

/** A source that has no feature of the kind does not know the method. To the caller, it lacks this one feature. */
async function orElse(
  send: () => MaybePromise<Result>,
  otherwise: () => MaybePromise<Result>,
): Promise<Result> {
  try {
    return await send();
  } catch (error) {
    if (!isUnsupported(error)) throw error;
    return otherwise();
  }
}

export function mountedPrompt({ mount, upstream, name }: Candidate): Answerer<GetPromptRequestParams> {
  return {
    scopes: mount.scopes,
    answer: (params, ctx) =>
      orElse(
        () => upstream.forward(GetPromptRequest, { ...params, name }, ctx),
        () => Promise.reject(unknownFeature('prompt', params.name)),
      ),
  };
}

export function mountedCompleter({ mount, upstream, name }: Candidate): Answerer<CompleteRequestParams> {
  return {
    scopes: mount.scopes,
    answer(params, ctx) {
      const ref = params.ref.type === 'ref/prompt' ? { ...params.ref, name } : params.ref;
      return orElse(
        () => upstream.forward(CompleteRequest, { ...params, ref }, ctx),
        () => ({ completion: { values: [] } }),
      );
    },
  };
}

export function mountedResource({ mount, upstream }: Candidate): Answerer<ReadResourceRequestParams> {
  return {
    scopes: mount.scopes,
    answer: (params, ctx) =>
      orElse(
        () => upstream.forward(ReadResourceRequest, { ...params }, ctx),
        () => Promise.reject(resourceNotFound(params.uri)),
      ),
  };
}

/** A server need not list what its tools link to, so a URI that nobody lists is tried on each mount. */
export function unlistedResource(target: Target, routing: Routing): Answerer<ReadResourceRequestParams> {
  return {
    async answer(params, ctx) {
      const usable = routing.filter(({ mount }) => mayUse(mount, ctx));
      const reads = await Promise.allSettled(usable.map((each) => mountedResource(each).answer(params, ctx)));
      const owners = usable.filter((_, at) => reads[at]?.status === 'fulfilled').map(({ mount }) => mount);
      if (owners.length > 1) throw clashOf(target, owners);
      for (const read of reads) if (read.status === 'fulfilled') return read.value;
      const failures = reads.map((read) => (read as PromiseRejectedResult).reason as unknown);
      throw failures.find((error) => !(error instanceof InvalidParamsError)) ?? resourceNotFound(params.uri);
    },
  };
}

/** Returns the wrappers of this front, inside those of the fronts that it is mounted on. */
function wrappersAround(tool: ToolOptions, name: string, front: ToolFront, ctx: Context): ToolWrapper[] {
  const ofFronts = linkOf<Round>(ctx).inherited?.wrappersOf;
  if (!ofFronts && front.extensions.all.length === 0) return [];
  const renamed = { ...tool, name };
  const own = front.extensions.wrappersOf(renamed).map(
    (wrapper): ToolWrapper =>
      (call) =>
        wrapper({ ...call, params: { ...call.params, name } }),
  );
  return [...(ofFronts?.(renamed) ?? []), ...own];
}

const listedTools = new WeakMap<Item, ToolEntry>();

/** The front's wrappers go inside a server in this process, so that they run after its checks, as its own do. */
function toolOfServer({ mount, upstream, name }: Candidate, front: ToolFront): PassedTool {
  return {
    scopes: mount.scopes,
    headerParams: [],
    answer(params, ctx) {
      const wrappersOf = (tool: ToolOptions): ToolWrapper[] => wrappersAround(tool, params.name, front, ctx);
      try {
        return upstream.forward(CallToolRequest, { ...params, name }, ctx, wrappersOf);
      } catch (error) {
        throw isUnsupported(error) ? unknownFeature('tool', params.name) : error;
      }
    },
  };
}

function plainTool({ mount, name }: Candidate, tool: ToolEntry, front: ToolFront): PassedTool {
  return {
    scopes: mount.scopes && tool.scopes ? accessOfAll([mount, tool]).scopes : (mount.scopes ?? tool.scopes),
    headerParams: tool.headerParams,
    answer(params, ctx) {
      const around = wrappersAround(tool.definition, params.name, front, ctx);
      const wrappers = around.length > 0 ? [...around, ...tool.wrappers] : tool.wrappers;
      return invokeTool(tool, { ...params, name }, ctx, wrappers);
    },
  };
}

/** The source checks its own arguments. The front does so only where some code of its own acts on them first. */
function toolOfClient({ mount, upstream, name, listed = { name } }: Candidate, front: ToolFront): PassedTool {
  const send = (params: CallToolRequestParams, ctx: Context): MaybePromise<Result> =>
    upstream.forward(CallToolRequest, { ...params, name }, ctx);
  const tool = listedTools.get(listed) ?? listedTool(listed as Pick<Tool, 'name'>, send, front);
  listedTools.set(listed, tool);
  return {
    scopes: mount.scopes,
    headerParams: tool.headerParams,
    answer(params, ctx) {
      const args = params.arguments ?? {};
      const wrappers = wrappersAround(tool.definition, params.name, front, ctx);
      const isRepairable = linkOf<Round>(ctx).outermostWithMiddleware && tool.repair(args) !== args;
      if (wrappers.length === 0 && !isRepairable && !findNonFinite(args)) return send(params, ctx);
      return invokeTool(
        {
          ...tool,
          handler: (_args, inner, checked) => send(checked, inner),
          toResult: (result) => result as Result,
        },
        params,
        ctx,
        wrappers,
      );
    },
  };
}

export function mountedTool(candidate: Candidate, front: ToolFront): PassedTool {
  const { link } = candidate.upstream;
  if (!link.knowsCaller) return toolOfClient(candidate, front);
  const tool = link.plainTool?.(candidate.name);
  return tool ? plainTool(candidate, tool, front) : toolOfServer(candidate, front);
}
