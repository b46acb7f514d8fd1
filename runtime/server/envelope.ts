import * as codecs from '../../generated/codecs.js';
import {
  CallToolRequest,
  InvalidParamsError,
  InvalidRequestError,
  MetaKey,
  ParseError,
  PROTOCOL_VERSION,
  UnsupportedProtocolVersionError,
  type JSONRPCRequest,
  type ProtocolError,
  type RequestId,
} from '../../generated/index.js';
import { leadingId } from '../protocol/messages.js';
import { isObject, nestsDeeperThan } from '../util/json.js';
import { findNonFinite, LOST, LOST_ADVICE, mayHaveLostNumbers, reparseLostNumbers } from '../util/numbers.js';
import { messageOf, quote } from '../util/text.js';
import { withStatus } from './failures.js';

/** A client's message. One that is invalid for being a response has that `response`, for an interceptor. */
export type Inbound =
  | { readonly kind: 'request'; readonly request: JSONRPCRequest; readonly text: string }
  | { readonly kind: 'notification'; readonly method: string; readonly params: unknown }
  | {
      readonly kind: 'invalid';
      readonly error: ProtocolError;
      readonly id: RequestId | undefined;
      readonly response?: Record<string, unknown>;
    };

export type InboundRequest = Extract<Inbound, { kind: 'request' }>;

function invalid(error: ProtocolError, id?: RequestId, response?: Record<string, unknown>): Inbound {
  return { kind: 'invalid', error: withStatus(error, 400), id, response };
}

/** A larger integer was rounded when it was parsed, so an answer would carry another request's id. */
function isUsableId(id: unknown): id is RequestId {
  return typeof id === 'string' || Number.isSafeInteger(id);
}

/**
 * Refuses a request whose params hold a number that parsing has changed. In a tool's arguments the number is only
 * marked, so that the model gets an `isError` result. `_meta` is exempt, since clients put their own stamps there.
 */
function readRequest(request: JSONRPCRequest, text: string): Inbound {
  const marked =
    mayHaveLostNumbers(request.params) &&
    (reparseLostNumbers(text, () => LOST) as JSONRPCRequest | undefined)?.params;
  if (marked && request.params) {
    const { _meta, ...checked } = marked;
    if (request.method === CallToolRequest.method && checked.arguments !== undefined) {
      request.params.arguments = checked.arguments;
      delete checked.arguments;
    }
    const path = findNonFinite(checked)?.join('.');
    if (path !== undefined)
      return invalid(new InvalidParamsError(`Invalid params: ${quote(path)} ${LOST_ADVICE}.`), request.id);
  }
  return { kind: 'request', request, text };
}

/** Sorts a client's message into a request, a notification or the error that it gets. It never throws. */
export function readEnvelope(text: string, maxDepth: number): Inbound {
  if (nestsDeeperThan(text, maxDepth)) {
    const error = new InvalidRequestError(`The message nests deeper than ${maxDepth} levels (maxDepth).`);
    return invalid(error, leadingId(text));
  }
  let message: unknown;
  try {
    message = JSON.parse(text);
  } catch (error) {
    return invalid(new ParseError(`The message is not JSON: ${messageOf(error)}`));
  }
  if (Array.isArray(message)) {
    return invalid(new InvalidRequestError('Batches are not supported. Send each request by itself.'));
  }
  if (!isObject(message)) return invalid(new InvalidRequestError('The message is not a JSON object.'));
  if (message.method === undefined && ('result' in message || 'error' in message)) {
    return invalid(
      new InvalidRequestError('A server takes no responses, since it sends no requests.'),
      undefined,
      (reparseLostNumbers(text, () => LOST) as typeof message | undefined) ?? message,
    );
  }
  const { id } = message;
  if (id !== undefined && !isUsableId(id)) {
    return invalid(new InvalidRequestError('The id must be a string or a safe integer.'));
  }
  try {
    if (id !== undefined) return readRequest(codecs.JSONRPCRequest.decode(message), text);
    // A notification gets no response, so bad params only make it one that nothing acts on.
    const { method } = codecs.JSONRPCRequest.decode({ ...message, id: 0, params: {} });
    return { kind: 'notification', method, params: message.params };
  } catch (error) {
    const onlyParamsAreBad = codecs.JSONRPCRequest.is({ ...message, params: {} });
    return invalid(new (onlyParamsAreBad ? InvalidParamsError : InvalidRequestError)(messageOf(error)), id);
  }
}

export function requestedVersion({ params }: JSONRPCRequest): unknown {
  return isObject(params?._meta) ? params._meta[MetaKey.protocolVersion] : undefined;
}

/** Throws if the request is of another revision. One that names no version is left to its params' codec. */
export function checkVersion(request: JSONRPCRequest): void {
  const version = requestedVersion(request);
  if (version === PROTOCOL_VERSION) return;
  const refuse = (requested: unknown, detail: string): never => {
    throw new UnsupportedProtocolVersionError(`This server speaks only MCP ${PROTOCOL_VERSION}, ${detail}`, {
      supported: [PROTOCOL_VERSION],
      requested: typeof requested === 'string' ? requested : 'unknown',
    });
  };
  if (typeof version === 'string') refuse(version, `not ${quote(version)}.`);
  // This is how a client of an earlier revision opens.
  if (request.method === 'initialize') {
    refuse(
      request.params?.protocolVersion,
      `which has no "initialize". To serve this client, the server must take its transport from mcpwright/bridge. Or turn on the client's support for ${PROTOCOL_VERSION}.`,
    );
  }
}
