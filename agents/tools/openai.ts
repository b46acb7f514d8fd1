import type { CallOptions, Client } from '../../runtime/client/index.js';
import type { CallToolResult } from '../../runtime/index.js';
import type { ObjectSchema } from './input-schema.js';
import { onlyText, partsOf, textOf, type Part } from './parts.js';
import { Toolbox, type ModelTool, type ModelToolsOptions } from './toolbox.js';

/** A function, as both of OpenAI's APIs describe one. */
export interface OpenAiFunction {
  name: string;
  description?: string;
  parameters: ObjectSchema;
  /** Strict mode would make every optional argument required. */
  strict: false;
}

interface ChatCall {
  type: 'function';
  id: string;
  function: { name: string; arguments: string };
}

type ChatPart =
  | { type: 'text'; text: string }
  | { type: 'image_url'; image_url: { url: string } }
  | { type: 'file'; file: { filename: string; file_data: string } };

/** A message that answers a call. A tool's message holds only text, so its files follow in a user message. */
export type OpenAiChatMessage =
  { role: 'tool'; tool_call_id: string; content: string } | { role: 'user'; content: ChatPart[] };

/** What `openaiChatTools` returns. */
export interface OpenAiChatTools {
  /** The request's `tools`. */
  readonly tools: { type: 'function'; function: OpenAiFunction }[];
  /** Runs the function calls among a message's `tool_calls`, and returns the messages that answer them. */
  readonly run: (
    toolCalls: readonly (ChatCall | { type: string })[] | null | undefined,
    options?: CallOptions,
  ) => Promise<OpenAiChatMessage[]>;
}

interface ResponsesCall {
  type: 'function_call';
  call_id: string;
  name: string;
  arguments: string;
}

type ResponsesPart =
  | { type: 'input_text'; text: string }
  | { type: 'input_image'; image_url: string }
  | { type: 'input_file'; filename: string; file_data: string };

/** The item that answers one `function_call`. */
export interface OpenAiCallOutput {
  type: 'function_call_output';
  call_id: string;
  output: string | ResponsesPart[];
}

/** What `openaiTools` returns. */
export interface OpenAiTools {
  /** The request's `tools`. */
  readonly tools: ({ type: 'function' } & OpenAiFunction)[];
  /** Runs each `function_call` in a response's `output`, and returns the items for the next request's `input`. */
  readonly run: (
    output: readonly (ResponsesCall | { type: string })[],
    options?: CallOptions,
  ) => Promise<OpenAiCallOutput[]>;
}

function functionOf({ name, description, schema }: ModelTool): OpenAiFunction {
  return { name, description, parameters: schema, strict: false };
}

/** Neither API has a flag for a failure, so the text says it. */
function markedParts(result: CallToolResult): Part[] {
  const parts = partsOf(result);
  return result.isError ? [{ type: 'text', text: `Error: ${onlyText(parts)}` }] : parts;
}

function dataUrl({ mimeType, data }: { mimeType: string; data: string }): string {
  return `data:${mimeType};base64,${data}`;
}

function responsesPart(part: Part): ResponsesPart {
  if (part.type === 'text') return { type: 'input_text', text: part.text };
  return part.type === 'image'
    ? { type: 'input_image', image_url: dataUrl(part) }
    : { type: 'input_file', filename: part.filename, file_data: dataUrl(part) };
}

/** Returns the files among a call's parts, after a line that keeps the model from taking them for the user's. */
function chatFiles(parts: Part[], callId: string): ChatPart[] {
  const files = parts.flatMap((part): ChatPart[] => {
    if (part.type === 'text') return [];
    if (part.type === 'image') return [{ type: 'image_url', image_url: { url: dataUrl(part) } }];
    return [{ type: 'file', file: { filename: part.filename, file_data: dataUrl(part) } }];
  });
  const label = `The tool call ${callId} returned the following. It is the tool's output, and not from the user.`;
  return files.length > 0 ? [{ type: 'text', text: label }, ...files] : [];
}

/**
 * Returns a client's tools for OpenAI's Responses API, and the function that runs the model's calls.
 *
 * @example
 * const { tools, run } = await openaiTools(client);
 * const first = await openai.responses.create({ model, tools, input: 'Where is order 7?' });
 * await openai.responses.create({ model, tools, previous_response_id: first.id, input: await run(first.output) });
 */
export async function openaiTools(client: Client, options: ModelToolsOptions = {}): Promise<OpenAiTools> {
  const toolbox = await Toolbox.of(client, options);
  return {
    tools: toolbox.tools.map((tool) => ({ type: 'function', ...functionOf(tool) })),
    async run(output, callOptions) {
      const calls = output.filter((item): item is ResponsesCall => item.type === 'function_call');
      const results = await toolbox.runAll(
        calls.map((call) => ({ name: call.name, json: call.arguments })),
        callOptions,
      );
      return results.map(markedParts).map((parts, at) => ({
        type: 'function_call_output',
        call_id: calls[at]!.call_id,
        output: onlyText(parts) ?? parts.map(responsesPart),
      }));
    },
  };
}

/**
 * Returns a client's tools for OpenAI's Chat Completions API, and the function that runs the model's calls.
 *
 * @example
 * const { tools, run } = await openaiChatTools(client);
 * const { message } = (await openai.chat.completions.create({ model, tools, messages })).choices[0];
 * messages.push(message, ...(await run(message.tool_calls)));
 */
export async function openaiChatTools(
  client: Client,
  options: ModelToolsOptions = {},
): Promise<OpenAiChatTools> {
  const toolbox = await Toolbox.of(client, options);
  return {
    tools: toolbox.tools.map((tool) => ({ type: 'function', function: functionOf(tool) })),
    async run(toolCalls, callOptions) {
      const calls = (toolCalls ?? []).filter((call): call is ChatCall => 'function' in call);
      const results = await toolbox.runAll(
        calls.map((call) => ({ name: call.function.name, json: call.function.arguments })),
        callOptions,
      );
      const answers = results.map((result, at) => ({ id: calls[at]!.id, parts: markedParts(result) }));
      const messages = answers.map(({ id, parts }): OpenAiChatMessage => ({
        role: 'tool',
        tool_call_id: id,
        content: textOf(parts, 'follows in the next user message'),
      }));
      // The API wants every call answered before any other message.
      const files = answers.flatMap(({ id, parts }) => chatFiles(parts, id));
      return files.length > 0 ? [...messages, { role: 'user', content: files }] : messages;
    },
  };
}
