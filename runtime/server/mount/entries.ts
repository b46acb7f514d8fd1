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
import { afterDelay, type Timer } from '../../util/waits.js';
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
import type { Item } from './listings.js';
import type { Mount } from './mount.js';
import { clashOf, type Candidate, type Routing } from './router.js';

/** What a mounted tool needs of the front. */
export interface ToolFront extends ArgumentsConfig {
  readonly extensions: Pick<Extensions<unknown>, 'wrapsTools' | 'wrappersOf'>;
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

function refuse(error: unknown): never {
  throw error;
}

export function mountedPrompt({ mount, upstream, name }: Candidate): Answerer<GetPromptRequestParams> {
  return {
    scopes: mount.scopes,
    answer: (params, ctx) =>
      upstream.forward(GetPromptRequest, { ...params, name }, ctx, () =>
        refuse(unknownFeature('prompt', params.name)),
      ),
  };
}

/** Without the source's lists, a filter cannot tell what a URI is, so nothing is served. */
function checkFiltered({ mount, upstream, failure }: Candidate, ctx: Context): void {
  if (mount.filter && failure) throw upstream.explain(failure, ctx);
}

export function mountedCompleter(candidate: Candidate): Answerer<CompleteRequestParams> {
  const { mount, upstream, name } = candidate;
  return {
    scopes: mount.scopes,
    answer(params, ctx) {
      checkFiltered(candidate, ctx);
      const ref = params.ref.type === 'ref/prompt' ? { ...params.ref, name } : params.ref;
      return upstream.forward(CompleteRequest, { ...params, ref }, ctx, () => ({
        completion: { values: [] },
      }));
    },
  };
}

export function mountedResource(candidate: Candidate): Answerer<ReadResourceRequestParams> {
  const { mount, upstream } = candidate;
  return {
    scopes: mount.scopes,
    answer(params, ctx) {
      checkFiltered(candidate, ctx);
      return upstream.forward(ReadResourceRequest, { ...params }, ctx, () =>
        refuse(resourceNotFound(params.uri)),
      );
    },
  };
}

/** A server need not list what its tools link to, so a URI that nobody lists is tried on each mount that is up. */
export function unlistedResource(target: Target, routing: Routing): Answerer<ReadResourceRequestParams> {
  return {
    async answer(params, ctx) {
      const found = new Map<Mount, Result>();
      const failures: unknown[] = [];
      const usable = routing.filter(({ mount, failure }) => !failure && mayUse(mount, ctx));
      await new Promise<void>((resolve) => {
        let grace: Timer | undefined;
        const read = async (candidate: Candidate): Promise<void> => {
          found.set(candidate.mount, await mountedResource(candidate).answer(params, ctx));
          // The others only get to object that they have it too.
          grace ??= afterDelay(candidate.mount.timeoutMs, resolve);
        };
        const reads = usable.map((candidate) =>
          read(candidate).catch((error: unknown) => failures.push(error)),
        );
        void Promise.all(reads).then(() => resolve(clearTimeout(grace)));
      });
      if (found.size > 1)
        throw clashOf(
          target,
          usable.map(({ mount }) => mount).filter((mount) => found.has(mount)),
        );
      const failure = failures.find((error) => !(error instanceof InvalidParamsError));
      return [...found.values()][0] ?? refuse(failure ?? resourceNotFound(params.uri));
    },
  };
}

function mayWrap({ extensions }: ToolFront, ctx: Context): boolean {
  return extensions.wrapsTools || linkOf<Round>(ctx).inherited?.wrappersOf !== undefined;
}

/** Returns the wrappers of this front, inside those of the fronts that it is mounted on. */
function wrappersAround(tool: ToolOptions, name: string, front: ToolFront, ctx: Context): ToolWrapper[] {
  if (!mayWrap(front, ctx)) return [];
  const renamed = { ...tool, name };
  const own = front.extensions.wrappersOf(renamed).map(
    (wrapper): ToolWrapper =>
      (call) =>
        wrapper({ ...call, params: { ...call.params, name } }),
  );
  return [...(linkOf<Round>(ctx).inherited?.wrappersOf?.(renamed) ?? []), ...own];
}

function unknownTool({ name }: CallToolRequestParams): never {
  throw unknownFeature('tool', name);
}

const listedTools = new WeakMap<Item, ToolEntry>();

/** The front's wrappers go inside a server in this process, so that they run after its checks, as its own do. */
function toolOfServer({ mount, upstream, name }: Candidate, front: ToolFront): PassedTool {
  return {
    scopes: mount.scopes,
    headerParams: [],
    answer(params, ctx) {
      const wrappersOf = mayWrap(front, ctx)
        ? (tool: ToolOptions) => wrappersAround(tool, params.name, front, ctx)
        : undefined;
      return upstream.forward(
        CallToolRequest,
        { ...params, name },
        ctx,
        () => unknownTool(params),
        wrappersOf,
      );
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
function toolOfClient(candidate: Candidate, front: ToolFront): PassedTool {
  const { mount, upstream, name, listed = { name }, failure } = candidate;
  const send = (params: CallToolRequestParams, ctx: Context): MaybePromise<Result> =>
    upstream.forward(CallToolRequest, { ...params, name }, ctx, () => unknownTool(params));
  const tool = listedTools.get(listed) ?? listedTool(listed as Pick<Tool, 'name'>, send, front);
  listedTools.set(listed, tool);
  return {
    scopes: mount.scopes,
    headerParams: tool.headerParams,
    answer(params, ctx) {
      // An extension decides by a tool's definition whether to guard it.
      if (failure && !candidate.listed && mayWrap(front, ctx)) throw upstream.explain(failure, ctx);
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
