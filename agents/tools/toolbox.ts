import type { CallOptions, Client } from '../../runtime/client/index.js';
import { toolsFor } from '../../runtime/extensions/apps/index.js';
import { COMPLETE, LocalError, ProtocolError, type CallToolResult, type Tool } from '../../runtime/index.js';
import { isObject } from '../../runtime/util/json.js';
import { findNonFinite, LOST, LOST_ADVICE, reparseLostNumbers } from '../../runtime/util/numbers.js';
import { messageOf, printable, quote } from '../../runtime/util/text.js';
import { untilAborted } from '../../runtime/util/waits.js';
import { fitNames } from '../names.js';
import { modelInput, type ModelInput } from './input-schema.js';

/** The options of the functions that turn a client's tools into a model's. A call's options apply to every call. */
export interface ModelToolsOptions extends CallOptions {
  /** Chooses the tools that the model sees. It can call no others. */
  filter?: ((tool: Tool) => boolean) | undefined;
  /** Receives the error of a call that got no result. The model is told only that it failed. Default: stderr. */
  onError?: ((error: unknown, tool: Tool) => void) | undefined;
}

/** A tool as a model sees it. */
export interface ModelTool extends ModelInput {
  /** A name that the model APIs accept. */
  readonly name: string;
  readonly description: string | undefined;
  readonly tool: Tool;
}

/** A call that a model made. OpenAI sends its arguments as JSON text. */
export type ModelCall = { readonly name: string } & ({ readonly input: unknown } | { readonly json: string });

/** OpenAI's limit, which Anthropic and Google accept too. */
const MAX_NAME_LENGTH = 64;

function failure(text: string): CallToolResult {
  return { resultType: COMPLETE, content: [{ type: 'text', text }], isError: true };
}

function logError(error: unknown, { name }: Tool): void {
  console.warn(`mcpwright: The call of ${quote(name)} failed. ${printable(messageOf(error), Infinity)}`);
}

/** Returns a call's arguments, or the text that tells the model what is wrong with them. */
function argumentsOf(call: ModelCall): Record<string, unknown> | string {
  let input: unknown;
  try {
    // For a tool without arguments, a model may send no text at all.
    input = 'input' in call ? (call.input ?? {}) : JSON.parse(call.json.trim() || '{}');
  } catch (error) {
    return `The arguments are not valid JSON: ${messageOf(error)}`;
  }
  if (!isObject(input)) return 'The arguments must be a JSON object.';
  const lost = findNonFinite(('json' in call && reparseLostNumbers(call.json, () => LOST)) || input);
  return lost ? `The argument ${lost.join('.')} ${LOST_ADVICE}. Send it as a string.` : input;
}

/** A client's tools under names that the model APIs accept, and the means to run a model's calls of them. */
export class Toolbox {
  readonly #client: Client;
  readonly #tools: ReadonlyMap<string, ModelTool>;
  readonly #options: CallOptions;
  readonly #onError: NonNullable<ModelToolsOptions['onError']>;

  /** Lists the tools, without those that only an app may call. */
  static async of(
    client: Client,
    { filter, onError = logError, ...options }: ModelToolsOptions,
  ): Promise<Toolbox> {
    const listed = new Map<string, Tool>();
    if ((await client.discover(options)).capabilities.tools)
      for await (const tool of toolsFor(client, 'model', options)) listed.set(tool.name, tool);
    // Names are chosen before the filter, so that a tool has the same one in every selection.
    const tools = [...fitNames(listed.keys(), MAX_NAME_LENGTH)].flatMap(([own, name]): ModelTool[] => {
      const tool = listed.get(own)!;
      if (filter && !filter(tool)) return [];
      return [{ name, description: tool.description ?? tool.title, tool, ...modelInput(tool.inputSchema) }];
    });
    return new Toolbox(client, tools, options, onError);
  }

  private constructor(
    client: Client,
    tools: ModelTool[],
    options: CallOptions,
    onError: NonNullable<ModelToolsOptions['onError']>,
  ) {
    this.#client = client;
    this.#tools = new Map(tools.map((tool) => [tool.name, tool]));
    this.#options = options;
    this.#onError = onError;
  }

  get tools(): ModelTool[] {
    return [...this.#tools.values()];
  }

  /** Runs one call. Whatever goes wrong becomes a result that the model can read, and only an abort throws. */
  async run(call: ModelCall, options: CallOptions = {}): Promise<CallToolResult> {
    const found = this.#tools.get(call.name);
    if (!found) return failure(`There is no tool ${quote(call.name)}.`);
    const given = argumentsOf(call);
    if (typeof given === 'string') return failure(given);
    const { tool, argumentNames } = found;
    const args = Object.fromEntries(
      Object.entries(given).map(([name, value]) => [argumentNames.get(name) ?? name, value]),
    );
    const signals = [this.#options.signal, options.signal];
    try {
      return await untilAborted(signals, (signal) =>
        this.#client.callTool(tool.name, args, { ...this.#options, ...options, signal }),
      );
    } catch (error) {
      if (signals.some((signal) => signal?.aborted)) throw error;
      if (error instanceof ProtocolError) return failure(error.message);
      // Other errors can hold a server's log or its address, which must not reach the model's provider.
      this.#onError(error, tool);
      const code = error instanceof LocalError ? ` (${error.code})` : '';
      return failure(`The call ended without a result${code}. It may or may not have had its effect.`);
    }
  }

  /**
   * Runs the calls of one turn, and returns their results in the same order. Neighbours that are all read-only run
   * together. Any other call runs alone, since it may depend on those before it, or have a question for the user.
   */
  async runAll(calls: readonly ModelCall[], options?: CallOptions): Promise<CallToolResult[]> {
    const batches: ModelCall[][] = [];
    let wasReadOnly = false;
    for (const call of calls) {
      const isReadOnly = this.#tools.get(call.name)?.tool.annotations?.readOnlyHint === true;
      if (isReadOnly && wasReadOnly) batches.at(-1)!.push(call);
      else batches.push([call]);
      wasReadOnly = isReadOnly;
    }
    const results: CallToolResult[] = [];
    for (const batch of batches)
      results.push(...(await Promise.all(batch.map((call) => this.run(call, options)))));
    return results;
  }
}
