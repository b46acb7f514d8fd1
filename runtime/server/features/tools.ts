import {
  CallToolRequest,
  CallToolResult,
  TOOL_MEMBERS,
  type CallToolRequestParams,
  type Result,
  type Tool,
} from '../../../generated/index.js';
import { checkMirroredParams, findHeaderParams } from '../../protocol/header-params.js';
import { isComplete } from '../../protocol/messages.js';
import { andThen, isPromise, type MaybePromise } from '../../util/promises.js';
import { quote } from '../../util/text.js';
import { argumentsCheck } from '../../validation/arguments.js';
import { withoutPatterns } from '../../validation/compile.js';
import { describe, flattenRoot, inlineReferences } from '../../validation/publish.js';
import { repairerFor, type ArgumentsConfig } from '../../validation/repair.js';
import {
  checkerFor,
  describeIssues,
  type Check,
  type JsonSchema,
  type Schema,
} from '../../validation/schema.js';
import { linkOf, type Context } from '../context.js';
import { featureChecker, isOwnToolError } from '../failures.js';
import { finishResult, Serialized } from '../results.js';
import type { Listed } from './catalog.js';
import type { PassedTool, ToolEntry, ToolWrapper } from './provider.js';
import type { Round } from '../round.js';
import { errorResult, freeformResult, structuredResults } from './tool-results.js';
import type { ToolOptions } from './types.js';

// Every tool call passes the same steps, whatever provides the tool. Access is checked when the tool is found. The
// others follow here in order: mirrored headers, arguments, wrappers, task, handler, error mapping and output.

/** Returns the tool, and throws unless the request's `Mcp-Param` headers agree with its arguments. */
export function checkToolHeaders<Found extends Pick<ToolEntry, 'headerParams'>>(
  tool: Found,
  params: CallToolRequestParams,
  { headers }: Context,
): Found {
  checkMirroredParams(tool.headerParams, params.arguments, headers);
  return tool;
}

/** A repair must not bring out a value that a proxy, which routes on the headers, has not seen. */
function agreesWithHeaders(tool: ToolEntry, params: CallToolRequestParams, ctx: Context): boolean {
  try {
    checkToolHeaders(tool, params, ctx);
    return true;
  } catch {
    return false;
  }
}

/** Whether the call will start again ahead of the middleware, with a repair of the arguments that the client sent. */
function restartsAtMiddleware(tool: ToolEntry, ctx: Context): boolean {
  const round = linkOf<Round>(ctx).outermostWithMiddleware;
  if (!round || round.isRepaired) return false;
  const sent = (round.params as CallToolRequestParams).arguments ?? {};
  const repaired = tool.repair(sent);
  if (repaired !== sent) round.repaired = repaired;
  return repaired !== sent;
}

export function callTool(
  tool: ToolEntry | PassedTool,
  params: CallToolRequestParams,
  ctx: Context,
): MaybePromise<Result> {
  if ('answer' in tool) return tool.answer(params, ctx);
  const { wrappers, diverters } = tool;
  const ofFronts = linkOf<Round>(ctx).inherited?.wrappersOf?.(tool.definition);
  const hasOthers = ofFronts?.length || diverters.length;
  return invokeTool(
    tool,
    params,
    ctx,
    hasOthers ? [...(ofFronts ?? []), ...wrappers, ...diverters] : wrappers,
  );
}

/** The steps from the arguments onward. A task enters here with no wrappers, since they ran when it was made. */
export function invokeTool(
  tool: ToolEntry,
  params: CallToolRequestParams,
  ctx: Context,
  wrappers: readonly ToolWrapper[],
  mayRepair = true,
): MaybePromise<Result> {
  const args = params.arguments ?? {};
  // Wrappers get the arguments as they were checked, whatever the schema or the handler does to its own copy.
  return andThen(tool.checkInput(wrappers.length > 0 ? structuredClone(args) : args), (checked) => {
    if (checked.issues) {
      // The call starts again, so that wrappers, a task and the handler all get the same arguments.
      const repaired = { ...params, arguments: mayRepair ? tool.repair(args) : args };
      const isRepaired = repaired.arguments !== args && agreesWithHeaders(tool, repaired, ctx);
      if (isRepaired && !restartsAtMiddleware(tool, ctx))
        return invokeTool(tool, repaired, ctx, wrappers, false);
      return errorResult(
        `Invalid arguments for the tool "${params.name}":\n${describeIssues(checked.issues)}`,
      );
    }
    let run = (): MaybePromise<Result> =>
      mapErrors(() => tool.handler(checked.value, ctx, params), tool.toResult);
    for (const wrapper of wrappers.toReversed()) {
      const inner = run;
      const invocation = { arguments: args, params, ctx, run: () => andThen(inner(), Serialized.expose) };
      run = () =>
        mapErrors(
          () => wrapper(invocation),
          (result) => result as Result,
        );
    }
    return run();
  });
}

/** Passes what `step` returns to `next`, and turns a `ToolError` that it throws into an `isError` result. */
function mapErrors(step: () => unknown, next: ToolEntry['toResult']): MaybePromise<Result> {
  try {
    const returned = step();
    return isPromise(returned) ? returned.then(next, asErrorResult) : next(returned);
  } catch (error) {
    return asErrorResult(error);
  }
}

function asErrorResult(error: unknown): Result {
  if (isOwnToolError(error)) return errorResult(error.message);
  throw error;
}

const OWN_OPTIONS: readonly string[] = [
  'input',
  'output',
  'scopes',
  'visible',
] satisfies (keyof ToolOptions)[];

/** The members of a listed tool that a definition has under the same names. The two schemas have other names there. */
const DESCRIBING: readonly string[] = TOOL_MEMBERS.filter(
  (member) => member !== 'inputSchema' && member !== 'outputSchema',
);

function descriptionOf(tool: object): Pick<Tool, 'name'> {
  return Object.fromEntries(Object.entries(tool).filter(([key]) => DESCRIBING.includes(key))) as Tool;
}

/** Throws on an option that nothing would act on, since ignoring one could leave the tool unchecked or unguarded. */
export function checkToolOptions(definition: ToolOptions, isClaimed: (option: string) => boolean): void {
  for (const [option, value] of Object.entries(definition)) {
    if (
      value === undefined ||
      DESCRIBING.includes(option) ||
      OWN_OPTIONS.includes(option) ||
      isClaimed(option)
    )
      continue;
    // Other SDKs use these names.
    if (/schema$|^parameters$/i.test(option))
      throw new TypeError('Its schemas go under "input" and "output".');
    if (option === 'scope') throw new TypeError('Write "scopes", not "scope".');
    throw new TypeError(
      `It has the option "${option}", which no extension of this server takes. Check its spelling, or add the extension, as in extensions: [tasks()].`,
    );
  }
}

/** @see https://modelcontextprotocol.io/specification/2026-07-28/server/tools#tool-names */
const PORTABLE_NAME = /^[\w.-]{0,128}$/;

function listedInput(schema: JsonSchema): Tool['inputSchema'] {
  const listed = flattenRoot(inlineReferences(schema));
  // A union has no type of its own, and the protocol wants one.
  if (![listed.type ?? 'object'].flat().includes('object'))
    throw new TypeError('Its input must be an object.');
  return { ...listed, type: 'object' };
}

/** Returns the entry of a tool from `server.tool`. */
export function registeredTool(
  definition: ToolOptions,
  handler: (args: never, ctx: Context, params: CallToolRequestParams) => unknown,
  config: ArgumentsConfig,
): ToolEntry & Listed {
  const { name, input, output, scopes, visible } = definition;
  const { validator } = config;
  const inputSchema = input ? describe(input, 'input', validator) : { type: 'object', properties: {} };
  if (!PORTABLE_NAME.test(name)) {
    console.warn(
      `mcpwright: Some clients will refuse the tool name ${quote(name)}. Use at most 128 ASCII letters, digits, "_", "-" and ".".`,
    );
  }
  const checkerOf = (schema: Schema): Check => featureChecker(`tool "${name}"`, schema, validator);
  return {
    definition,
    scopes,
    visible,
    listing: {
      ...descriptionOf(definition),
      inputSchema: listedInput(inputSchema),
      outputSchema: output && inlineReferences(describe(output, 'output', validator)),
    },
    headerParams: findHeaderParams(inputSchema),
    checkInput: input ? argumentsCheck(inputSchema, checkerOf(input)) : () => ({ value: {} }),
    repair: repairerFor(inputSchema, config, input),
    wrappers: [],
    diverters: [],
    handler: (args, ctx, params) => handler(args as never, ctx, params),
    toResult: output
      ? structuredResults(name, output, checkerOf(output))
      : (returned) => freeformResult(name, returned),
  };
}

/** Returns the entry of a tool that is known only by its listing, and whose handler takes and returns whole messages. */
export function listedTool(
  listed: Pick<Tool, 'name'> & Partial<Tool>,
  handler: (params: CallToolRequestParams, ctx: Context) => MaybePromise<Result>,
  config: ArgumentsConfig,
): ToolEntry {
  const { name, inputSchema: input, outputSchema: output } = listed;
  // A schema that the validator cannot apply, as where eval is forbidden, is left to the handler. So are patterns,
  // since a source may be passing on another server's schemas.
  const checkerOf =
    (schema: JsonSchema | undefined): Check =>
    async (value) => {
      try {
        return schema ? await checkerFor(withoutPatterns(schema), config.validator)(value) : { value };
      } catch {
        return { value };
      }
    };
  const checkOutput = output && structuredResults(name, output, checkerOf(output));
  return {
    definition: { ...descriptionOf(listed), input, output },
    headerParams: findHeaderParams(input),
    checkInput: argumentsCheck(input ?? {}, checkerOf(input)),
    repair: repairerFor(input ?? {}, config),
    wrappers: [],
    diverters: [],
    handler: (args, ctx, params) =>
      handler(params.arguments ? { ...params, arguments: args as typeof params.arguments } : params, ctx),
    toResult(returned) {
      const result = finishResult(returned as Result, CallToolRequest);
      return checkOutput && isComplete(result)
        ? checkOutput(new CallToolResult(result as CallToolResult))
        : result;
    },
  };
}
