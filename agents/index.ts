// `mcpwright/agents`: the servers of a host's config as one client, and any client's tools as a model's.
export { readConfig } from './config/read.js';
export type {
  ConfigSource,
  DisabledEntry,
  EntryOAuth,
  HttpEntry,
  InvalidEntry,
  ReadConfigOptions,
  ServerEntry,
  StdioEntry,
} from './config/types.js';

export { aiTools, type AiTool } from './tools/ai.js';
export { anthropicTools, type AnthropicTools } from './tools/anthropic.js';
export { openaiChatTools, openaiTools, type OpenAiChatTools, type OpenAiTools } from './tools/openai.js';
export type { ModelToolsOptions } from './tools/toolbox.js';
