// What both directions know of the revisions before 2026-07-28.
import { JSONRPC_VERSION, type Codec, type RequestId } from '../runtime/index.js';
import { stringifyDigits } from '../runtime/util/digits.js';
import { isObject } from '../runtime/util/json.js';
import { afterDelay, type Timer } from '../runtime/util/waits.js';

/** Newest first. Revisions are dates, so they compare as text. */
export const OLDER_REVISIONS: readonly string[] = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'];
export const NEWEST_OLDER_REVISION = OLDER_REVISIONS[0]!;

/** The methods that the present revision no longer has. */
export const OlderMethod = {
  initialize: 'initialize',
  initialized: 'notifications/initialized',
  ping: 'ping',
  subscribe: 'resources/subscribe',
  unsubscribe: 'resources/unsubscribe',
  log: 'notifications/message',
  getTask: 'tasks/get',
  taskResult: 'tasks/result',
  cancelTask: 'tasks/cancel',
} as const;

export const OlderCode = { ResourceNotFound: -32002, UrlQuestionsRequired: -32042 } as const;

export const SESSION_HEADER = 'mcp-session-id';

export type Json = Record<string, unknown>;

/** Returns the value if it is an object, and an empty one otherwise, so that a peer's message can be read safely. */
export function membersOf(value: unknown): Json {
  return isObject(value) ? value : {};
}

/** Returns the members that are valid in the present revision, so that one odd capability does not fail every call. */
export function validMembers<T>(codec: Codec<T>, value: Json): T {
  return Object.fromEntries(
    Object.entries(value).filter(([key, member]) => codec.is({ [key]: member })),
  ) as T;
}

/** Starts a timer that does not keep the process alive. Outside Node, a timer is a number. */
export function inBackground(delayMs: number, callback: () => void): Timer {
  const timer = afterDelay(delayMs, callback);
  timer.unref?.();
  return timer;
}

/** Returns a JSON-RPC message as text. The id comes early, where a reader finds it in a message that is too large. */
export function messageText(id: RequestId | undefined, members: object): string {
  return stringifyDigits({ jsonrpc: JSONRPC_VERSION, id, ...members });
}
