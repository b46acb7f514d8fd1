import type {
  CallToolResult,
  ClientCapabilities,
  InputRequests,
  InputResponses,
} from '../../generated/index.js';
import type { ToolDefinition } from '../protocol/define-tool.js';
import type { MaybePromise } from '../util/promises.js';
import type { Check, Schema } from '../validation/schema.js';
import type { CallOptions, ElicitHandler, Timeouts } from './call.js';
import type { Transport } from './transport.js';

/** The limits of a client. Each is also an option of its constructor. */
export interface ClientLimits extends Timeouts {
  /** How often one call may be answered with `input_required`. Default: 10. */
  maxInputRounds: number;
  /** How many pages one walk of a list may have. Default: 10,000. */
  maxPages: number;
  /** How many results the cache may hold. Default: 1,000. */
  maxCacheEntries: number;
  /** How large the cached results may be in all. Default: 16 MiB. */
  maxCacheBytes: number;
}

export const DEFAULT_CLIENT_LIMITS: ClientLimits = {
  idleTimeoutMs: 60_000,
  timeoutMs: 10 * 60_000,
  maxInputRounds: 10,
  maxPages: 10_000,
  maxCacheEntries: 1000,
  maxCacheBytes: 16 * 1024 * 1024,
};

/** What the parts of one client share. */
export interface ClientConfig {
  readonly transport: Transport;
  readonly limits: ClientLimits;
  readonly capabilities: ClientCapabilities;
  readonly onElicit: ElicitHandler | undefined;
  /** Aborts when the client closes. Its reason is the error for the calls that this cuts short. */
  readonly closed: AbortSignal;
  readonly warn: (message: string) => void;
}

export interface ClientInternals {
  readonly closed: AbortSignal;
  compileCheck(name: string, schema: Schema): MaybePromise<Check>;
  answerQuestions(requests: InputRequests, options: CallOptions): Promise<InputResponses>;
  checkToolResult(
    tool: ToolDefinition | string,
    result: CallToolResult,
    options: CallOptions,
  ): Promise<CallToolResult>;
}

/** Lets extension.ts reach into a client without importing its class, which a server's bundle must not hold. */
export const internalsByClient = new WeakMap<object, ClientInternals>();
