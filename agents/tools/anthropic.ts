import type { CallOptions, Client } from '../../runtime/client/index.js';
import type { ObjectSchema } from './input-schema.js';
import { partsOf, type ImageType, type Part, type PDF } from './parts.js';
import { Toolbox, type ModelToolsOptions } from './toolbox.js';

/** A tool of Anthropic's Messages API. */
export interface AnthropicTool {
  name: string;
  description?: string;
  input_schema: ObjectSchema;
}

interface ToolUse {
  type: 'tool_use';
  id: string;
  name: string;
  input: unknown;
}

type Block =
  | { type: 'text'; text: string }
  | { type: 'image'; source: { type: 'base64'; media_type: ImageType; data: string } }
  | { type: 'document'; source: { type: 'base64'; media_type: typeof PDF; data: string } };

/** The block that answers one `tool_use`. */
export interface AnthropicToolResult {
  type: 'tool_result';
  tool_use_id: string;
  content: Block[];
  is_error: boolean;
}

/** What `anthropicTools` returns. */
export interface AnthropicTools {
  /** The request's `tools`. */
  readonly tools: AnthropicTool[];
  /** Runs each `tool_use` in a message's `content`, and returns the content of the user message that answers them. */
  readonly run: (
    content: readonly (ToolUse | { type: string })[],
    options?: CallOptions,
  ) => Promise<AnthropicToolResult[]>;
}

function blockOf(part: Part): Block {
  if (part.type === 'text') return part;
  return part.type === 'image'
    ? { type: 'image', source: { type: 'base64', media_type: part.mimeType, data: part.data } }
    : { type: 'document', source: { type: 'base64', media_type: part.mimeType, data: part.data } };
}

/**
 * Returns a client's tools for Anthropic's Messages API, and the function that runs the model's calls.
 *
 * @example
 * const { tools, run } = await anthropicTools(client);
 * const { content } = await anthropic.messages.create({ model, max_tokens, tools, messages });
 * messages.push({ role: 'assistant', content }, { role: 'user', content: await run(content) });
 */
export async function anthropicTools(
  client: Client,
  options: ModelToolsOptions = {},
): Promise<AnthropicTools> {
  const toolbox = await Toolbox.of(client, options);
  return {
    tools: toolbox.tools.map(({ name, description, schema }) => ({
      name,
      description,
      input_schema: schema,
    })),
    async run(content, callOptions) {
      const calls = content.filter((block): block is ToolUse => block.type === 'tool_use');
      const results = await toolbox.runAll(calls, callOptions);
      return results.map((result, at) => ({
        type: 'tool_result',
        tool_use_id: calls[at]!.id,
        content: partsOf(result).map(blockOf),
        is_error: result.isError === true,
      }));
    },
  };
}
