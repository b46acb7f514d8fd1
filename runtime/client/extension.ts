// What only the authors of client extensions and transports need. This file imports the Client as a type alone.
import {
  protocolErrorFrom,
  type CallToolResult,
  type InputRequests,
  type InputResponses,
  type JSONRPCError,
  type ProtocolError,
} from '../../generated/index.js';
import type { ToolDefinition } from '../protocol/define-tool.js';
import { markReceived } from '../protocol/errors.js';
import type { MaybePromise } from '../util/promises.js';
import { sleep } from '../util/waits.js';
import type { Check, Schema } from '../validation/schema.js';
import type { CallOptions } from './call.js';
import type { Client } from './client.js';
import { internalsByClient, type ClientInternals } from './config.js';
import { abortError } from './failures.js';
import type { ToolResult } from './tools.js';

export { findHeaderParams, mirrorParams, type HeaderParam } from '../protocol/header-params.js';
export { describeIssues, type Check } from '../validation/schema.js';
export { inheritedOptions } from './call.js';
export { parseExactly } from './exact-numbers.js';
export { classifyFailure, decodeReceived } from './failures.js';
export { ClientStream, type StreamOptions, type StreamTap } from './stream.js';
export type { Answerer, HttpOverrides } from './transport.js';

function internalsOf(client: Client): ClientInternals {
  const internals = internalsByClient.get(client);
  if (!internals) throw new TypeError('The first argument must be a Client from this copy of mcpwright.');
  return internals;
}

/**
 * Waits for `ms`, as between two polls.
 * @throws A `LocalError`, as a call would, when the signal aborts or the client closes.
 */
export function pause(client: Client, ms: number, signal?: AbortSignal): Promise<void> {
  return sleep(ms, [signal, internalsOf(client).closed], abortError);
}

/** Returns a signal that aborts when the client closes. Its reason is the error that a call would then throw. */
export function lifetimeOf(client: Client): AbortSignal {
  return internalsOf(client).closed;
}

/** Returns the check for values that the server has sent under a schema, as `callTool` checks structured results. */
export function compileCheck(client: Client, name: string, schema: Schema): MaybePromise<Check> {
  return internalsOf(client).compileCheck(name, schema);
}

/** Puts the server's questions to `onElicit`, as the client does between rounds, and returns the answers. */
export function answerQuestions(
  client: Client,
  requests: InputRequests,
  options: CallOptions = {},
): Promise<InputResponses> {
  return internalsOf(client).answerQuestions(requests, options);
}

/** Validates a result as `callTool` does: against the definition's output schema, or else the last one listed. */
export function checkToolResult<Tool extends ToolDefinition | string>(
  client: Client,
  tool: Tool,
  result: CallToolResult,
  options: CallOptions = {},
): Promise<ToolResult<Tool>> {
  return internalsOf(client).checkToolResult(tool, result, options) as Promise<ToolResult<Tool>>;
}

/** An error class that was generated from an extension's schema. */
type ErrorClass = { readonly code: number; new (message: string, data: never): ProtocolError };

/**
 * Returns the error to throw for one that the server sent inside a result, such as a failed task's.
 * @param classes The extension's own error classes. The one that has the error's code is used.
 */
export function receivedError(error: JSONRPCError, classes: readonly ErrorClass[] = []): ProtocolError {
  const Own = classes.find(({ code }) => code === error.code);
  return markReceived(Own ? new Own(error.message, error.data as never) : protocolErrorFrom(error));
}
