import { HeaderMismatchError } from '../../generated/index.js';
import { isObject } from '../util/json.js';
import { quote } from '../util/text.js';
import { forEachSubschema } from '../validation/schema.js';
import { decodeHeaderValue, encodeHeaderValue, Header, type HttpHeaders } from './headers.js';

/** A tool argument that is mirrored into an HTTP header. */
export interface HeaderParam {
  readonly header: string;
  readonly path: readonly string[];
}

const ANNOTATION = 'x-mcp-header';
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const MIRRORED_TYPES: readonly unknown[] = ['string', 'integer', 'boolean'];

/** Returns the types that a property may have besides null, for which the header is left out. */
function typesOf(schema: Record<string, unknown>): unknown[] {
  const branches =
    schema.type === undefined && Array.isArray(schema.anyOf) ? (schema.anyOf as unknown[]) : [schema];
  return branches
    .flatMap((branch) => (isObject(branch) ? branch.type : undefined))
    .filter((type) => type !== 'null');
}

/**
 * Finds an input schema's `x-mcp-header` annotations, and throws on one that the spec forbids.
 * @see https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#schema-extension
 */
export function findHeaderParams(inputSchema: unknown): HeaderParam[] {
  const found = new Map<string, HeaderParam>();

  forEachSubschema(inputSchema, (schema, path) => {
    const name = schema[ANNOTATION];
    if (name === undefined) return;
    const refuse = (why: string): TypeError => new TypeError(`${ANNOTATION} ${quote(String(name))} ${why}.`);
    if (typeof name !== 'string' || !TOKEN.test(name)) throw refuse('is not a valid header name');
    if (!path?.length) throw refuse('is not on a property that is reached through "properties" alone');
    const types = typesOf(schema);
    if (types.length === 0 || !types.every((type) => MIRRORED_TYPES.includes(type))) {
      throw refuse('is not on a string, integer or boolean');
    }
    const header = Header.paramPrefix + name.toLowerCase();
    if (found.has(header)) throw refuse('is used twice');
    found.set(header, { header, path });
  });

  return [...found.values()];
}

/** Returns the value at `path`, if it is of a type that a header can mirror. */
export function valueAt(root: unknown, path: readonly string[]): string | number | boolean | undefined {
  let value = root;
  for (const key of path) value = isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean'
    ? value
    : undefined;
}

function isUnsafeInteger(value: unknown): boolean {
  return Number.isInteger(value) && !Number.isSafeInteger(value);
}

/** Returns the headers that mirror a call's arguments. */
export function mirrorParams(params: readonly HeaderParam[], args: unknown): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const { header, path } of params) {
    const value = valueAt(args, path);
    if (isUnsafeInteger(value))
      throw new RangeError(`${path.join('.')} is too large to mirror into ${header}.`);
    if (value !== undefined) headers[header] = encodeHeaderValue(String(value));
  }
  return headers;
}

function mirrors(text: string, value: string | number | boolean | undefined): boolean {
  if (typeof value !== 'number') return value !== undefined && text === String(value);
  return /^-?\d+(\.\d+)?$/.test(text) && Number(text) === value && !isUnsafeInteger(value);
}

/** Throws unless the header says the same as the body, so that no proxy acts on one and the server on the other. */
export function checkMirrored(
  headers: HttpHeaders,
  header: string,
  value: string | number | boolean | undefined,
  decode = decodeHeaderValue,
): void {
  const sent = headers[header];
  if (sent === undefined) {
    if (value === undefined) return;
    throw new HeaderMismatchError(`The ${header} header is missing.`);
  }
  const text = decode(sent);
  if (text === undefined)
    throw new HeaderMismatchError(`The ${header} header has invalid characters or base64.`);
  if (!mirrors(text, value)) {
    throw new HeaderMismatchError(`The ${header} header, ${quote(text)}, does not match the body.`);
  }
}

/** Throws unless a request's `Mcp-Param` headers agree with its arguments. Only a request on HTTP has any. */
export function checkMirroredParams(
  params: readonly HeaderParam[],
  args: unknown,
  headers: HttpHeaders | undefined,
): void {
  for (const { header, path } of params) {
    // An interceptor may pass on a request that mirrors nothing. A header that it does have must still be true.
    if (headers && (Header.method in headers || header in headers))
      checkMirrored(headers, header, valueAt(args, path));
  }
}
