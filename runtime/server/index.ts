export { createHandler, type FetchHandler } from './http/fetch-adapter.js';
export type { AuthRefusal, AuthVerdict, ServerAuth } from './http/auth.js';
export type { HttpOptions } from './http/options.js';
export type { Caller } from '../protocol/caller.js';
export { ToolError } from '../protocol/errors.js';
export { audioContent, fileContent, imageContent } from './content.js';
export type {
  Answer,
  Context,
  FormQuestion,
  Locals,
  OutboundNotification,
  Progress,
  UrlQuestion,
} from './context.js';
export { completion, prompt, resource, tool } from './decorators.js';
export type { ServerCall, ServerHandler, ServerMiddleware } from './dispatcher.js';
export { resourceNotFound } from './failures.js';
export { requireScopes, type Access } from './features/access.js';
export type { ToolInvocation, ToolWrapper } from './features/provider.js';
export type {
  Completer,
  CompletionTarget,
  PromptHandler,
  PromptOptions,
  Registration,
  ResourceContext,
  ResourceHandler,
  ResourceOptions,
  TemplateOptions,
  ToolHandler,
  ToolOptions,
} from './features/types.js';
export type { FlowState } from './input/flow.js';
export type { MountedFeature, MountOptions } from './mount/options.js';
export type { ServerLimits } from './options.js';
export type { CacheHints } from './results.js';
export { rateLimit, type RateLimiter, type RateLimitOptions } from '../integrations/rate-limit.js';
export type { ToolRun, ToolRunOutcome } from './run-tool.js';
export { handOff, runTool } from './seams.js';
export { Server, type ServerExtension, type ServerHooks, type ServerOptions } from './server.js';
export type { Bus, BusListener } from './subscriptions/bus.js';
export type { ListenGrant } from './subscriptions/hub.js';
