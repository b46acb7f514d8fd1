// `mcpwright/agents`: the servers of a host's config as one client, and any client's tools as a model's.
export { browserAuth, type BrowserAuthOptions } from './browser-auth.js';
export { connectAll, type ConnectAllOptions, type ConnectedClient } from './connect-all.js';
export { mountAll, type MountAllOptions, type MountedServers } from './mount-all.js';
export type { ServerState } from './upstream.js';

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
