import {
  COMPLETE,
  IMPLEMENTATION_MEMBERS,
  type Implementation,
  type RequestId,
  type Result,
} from '../../generated/index.js';
import * as codecs from '../../generated/codecs.js';

export const DEFAULT_MAX_DEPTH = 1000;
export const DEFAULT_MAX_MESSAGE_BYTES = 32 * 1024 * 1024;

/**
 * The `_meta` key that ties a notification from `ctx.notify` to its request where many requests share one stream.
 * The protocol has keys of its own only for progress and for streaming requests.
 */
export const REQUEST_ID_KEY = 'mcpwright/requestId';

/** A call with this among its options is for another client, and gets its result as the server sent it. */
export const RELAYING = /* @__PURE__ */ Symbol.for('mcpwright.relaying');

/** Whether a result is the final answer to its request. One that names no `resultType` is. */
export function isComplete({ resultType }: Result): boolean {
  return (resultType ?? COMPLETE) === COMPLETE;
}

/** Returns the name, the version and the rest of a server's or a client's identity, from among its options. */
export function identityOf(options: Implementation): Implementation {
  const given = IMPLEMENTATION_MEMBERS.filter((member) => options[member] !== undefined);
  return codecs.Implementation.decode(Object.fromEntries(given.map((member) => [member, options[member]])));
}

const LEADING_ID =
  /^\s*\{(?:\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*,){0,2}\s*"id"\s*:\s*(?:(0|-?[1-9]\d{0,14})|"([^"\\]*)")\s*,/;

/** Returns the id of a message that is too big or deep to parse, if it stands at the front, so that its call can fail. */
export function leadingId(text: string): RequestId | undefined {
  const match = LEADING_ID.exec(text.slice(0, 512));
  return match?.[1] === undefined ? match?.[2] : Number(match[1]);
}
