import {
  ErrorCode,
  InternalError,
  InvalidParamsError,
  JSONRPC_VERSION,
  ProtocolError,
  type RequestId,
} from '../../generated/index.js';
import { RefusalCode, ToolError, wasReceived } from '../protocol/errors.js';
import { isPromise } from '../util/promises.js';
import { messageOf, quote } from '../util/text.js';
import { checkerFor, isStandard, type Check, type Schema, type Validator } from '../validation/schema.js';
import type { ServerConfig } from './options.js';

/** Sets the status that the error gets on HTTP, where its code alone does not tell. */
export function withStatus<E extends ProtocolError>(error: E, status: number): E {
  error.status = status;
  return error;
}

/** Returns the error for a request that was not accepted, and may be sent again later. It is a 503 on HTTP. */
export function unavailable(message: string): ProtocolError {
  return new ProtocolError(RefusalCode.Unavailable, message);
}

export const STALLED = 'The listener stayed behind (maxUnreadBytes).';

export function unknownFeature(kind: string, name: string): ProtocolError {
  return new InvalidParamsError(`Unknown ${kind} ${quote(name)}.`);
}

/**
 * Returns the error to throw for a resource that does not exist, or that the caller must not know of.
 * @see https://modelcontextprotocol.io/specification/2026-07-28/server/resources#error-handling
 */
export function resourceNotFound(uri: string, why?: string): InvalidParamsError {
  return new InvalidParamsError(`Resource not found: ${quote(uri)}.${why ? ` ${why}` : ''}`, { uri });
}

/**
 * Returns the check for a feature's schema. A plain schema is compiled at its first call, and one that cannot be
 * compiled fails that feature alone. The schema is public, so the client may know why.
 */
export function featureChecker(feature: string, schema: Schema, validator: Validator): Check {
  const check = checkerFor(schema, validator);
  if (isStandard(schema)) return check;
  const explain = (error: unknown): never => {
    throw new InternalError(`A schema of the ${feature} could not be applied. ${messageOf(error)}`);
  };
  return (value) => {
    try {
      const checked = check(value);
      return isPromise(checked) ? checked.then(undefined, explain) : checked;
    } catch (error) {
      return explain(error);
    }
  };
}

export function isOwnToolError(error: unknown): error is ToolError {
  return error instanceof ToolError && !wasReceived(error);
}

/**
 * A code that the specification reserves must come from a schema. An extension's error class names its own.
 * @see https://modelcontextprotocol.io/specification/2026-07-28/basic/index#error-codes
 */
function maySend({ code, constructor }: ProtocolError): boolean {
  const isReserved = code === -32002 || (code <= -32020 && code >= -32099);
  const defined = [...Object.values(ErrorCode), (constructor as { code?: unknown }).code];
  return Number.isInteger(code) && (!isReserved || defined.includes(code));
}

/** Returns what the client may know of a thrown error. Only what was written for it gets through. */
export function publicError(error: unknown, config: Pick<ServerConfig, 'report'>): ProtocolError {
  if (isOwnToolError(error)) return new InternalError(error.message);
  if (error instanceof ProtocolError && !wasReceived(error) && maySend(error)) {
    try {
      JSON.stringify(error);
      return error;
    } catch (cause) {
      return publicError(new AggregateError([error, cause], "An error's data is not JSON."), config);
    }
  }
  return new InternalError(`Internal error (reference ${config.report(error)}).`);
}

export function errorResponse(error: ProtocolError, id: RequestId | undefined): string {
  return JSON.stringify({ jsonrpc: JSONRPC_VERSION, id, error });
}
