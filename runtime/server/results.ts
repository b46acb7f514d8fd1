import {
  CACHE_DEFAULTS,
  COMPLETE,
  DecodeError,
  JSONRPC_VERSION,
  MetaKey,
  type CacheableResult,
  type Implementation,
  type RequestDescriptor,
  type RequestId,
  type Result,
} from '../../generated/index.js';
import { stringifyDigits } from '../util/digits.js';
import { isComplete } from '../protocol/messages.js';
import { isObject } from '../util/json.js';

/** Stands, in an outline, for a member that is an object or a list. */
export const NESTED = Symbol('nested');

/** A result's members in order: each one's value if it is a string, number or boolean, and else `NESTED`. */
export type Outline = Readonly<Record<string, string | number | boolean | typeof NESTED>>;

/**
 * A result that is already checked and written, so that a list page or a tool's output is serialised once.
 * To middleware it is an ordinary result, whose nested members are parsed from the text when they are first read.
 * If middleware has read none of those and changed nothing, the text is sent as it is.
 */
export class Serialized {
  [member: string]: unknown;
  readonly #text: string;
  readonly #outline: Outline;
  #isExposed = false;
  #isBeingCompared = false;
  #parsed: Record<string, unknown> | undefined;

  /** One pair of accessors serves a member of every result, which keeps their shapes the same for V8. */
  static readonly #accessors = new Map<string, PropertyDescriptor & ThisType<Serialized>>();

  /** @param text The members as JSON, without the braces around them. There is no `_meta` among them. */
  constructor(text: string, outline: Outline) {
    this.#text = text;
    this.#outline = outline;
  }

  /** Makes a result's members readable, before it is handed to code that is not the server's own. */
  static expose(result: Result): Result {
    if (!Serialized.#is(result) || result.#isExposed) return result;
    result.#isExposed = true;
    for (const name in result.#outline) {
      if (result.#outline[name] === NESTED)
        Object.defineProperty(result, name, Serialized.#accessorsOf(name));
      else result[name] = result.#outline[name];
    }
    return result;
  }

  /** Returns the result's text, unless it has none or may have been changed. */
  static textOf(result: Result): string | undefined {
    if (!Serialized.#is(result) || result.#parsed) return undefined;
    return !result.#isExposed || result.#matchesOutline() ? result.#text : undefined;
  }

  /** A deep clone may have the same prototype, so `instanceof` would not do. */
  static #is(result: unknown): result is Serialized {
    return isObject(result) && #text in result;
  }

  static #accessorsOf(name: string): PropertyDescriptor {
    const accessors = Serialized.#accessors.get(name) ?? {
      enumerable: true,
      configurable: true,
      get(): unknown {
        return this.#isBeingCompared ? NESTED : this.#parse()[name];
      },
      set(value: unknown): void {
        this.#parse()[name] = value;
      },
    };
    Serialized.#accessors.set(name, accessors);
    return accessors;
  }

  #parse(): Record<string, unknown> {
    return (this.#parsed ??= JSON.parse(`{${this.#text}}`) as Record<string, unknown>);
  }

  /** Finds a member that was added, deleted or replaced, without parsing anything. */
  #matchesOutline(): boolean {
    let matches = true;
    this.#isBeingCompared = true;
    for (const name in this) matches &&= name in this.#outline;
    for (const name in this.#outline) matches &&= this[name] === this.#outline[name];
    this.#isBeingCompared = false;
    return matches;
  }

  /** Lets `console.log` show the members, and not their accessors. */
  [Symbol.for('nodejs.util.inspect.custom')](): object {
    return { ...this };
  }
}

/** For how many milliseconds a client may keep a result, and whether it may share it among users. */
export type CacheHints = Pick<CacheableResult, 'ttlMs' | 'cacheScope'>;

/** Fills in the cache hints that are absent, and throws on those that the protocol forbids. */
export function cacheHints(hints: CacheHints = {}): Required<CacheHints> {
  const { ttlMs = CACHE_DEFAULTS.ttlMs, cacheScope = CACHE_DEFAULTS.cacheScope } = hints;
  if (!Number.isSafeInteger(ttlMs) || ttlMs < 0)
    throw new RangeError(`ttlMs must be a whole number of 0 or more, not ${ttlMs}.`);
  return { ttlMs, cacheScope };
}

/** What to tell the author of a handler, by where its result is wrong. */
const FIXES: [path: RegExp, fix: string][] = [
  [/\.(data|blob)$/, '. Encode bytes as base64, or use imageContent, audioContent or fileContent.'],
  [/\.text$/, '. Pass other values through JSON.stringify.'],
  [
    /content(\[\d+\])?(\.type)?$/,
    '. A block looks like { type: "text", text }. To return data, give a tool an output schema.',
  ],
  [/^(contents|messages)$/, '. Return that array, or a string.'],
];

export function notAResult({ method }: { method: string }): TypeError {
  return new TypeError(`The handler of ${method} did not return a result object.`);
}

/** Adds what every result must carry, and checks a complete one against its method's schema. */
export function finishResult(result: Result, descriptor: RequestDescriptor<unknown, unknown>): Result {
  if (!isObject(result)) throw notAResult(descriptor);
  if (!isComplete(Serialized.expose(result))) return result;
  const finished = {
    ...result,
    resultType: COMPLETE,
    ...(descriptor.cacheable && cacheHints(result as CacheHints)),
  };
  try {
    descriptor.result.decode(finished);
  } catch (error) {
    if (error instanceof DecodeError)
      error.message += FIXES.find(([path]) => path.test(error.path))?.[1] ?? '';
    throw error;
  }
  return finished;
}

/** Returns the function that writes a response from a result, or from the text of a `Serialized` one. */
export function responseWriter(info: Implementation): (result: Result | string, id: RequestId) => string {
  const identity = { [MetaKey.serverInfo]: info };
  const opening = `{"jsonrpc":"${JSONRPC_VERSION}","id":`;
  const closing = `,"_meta":${JSON.stringify(identity)}}}`;
  return (result, id) => {
    const head = opening + (typeof id === 'number' ? id : JSON.stringify(id));
    if (typeof result === 'string') return `${head},"result":{${result}${closing}`;
    // This server's identity comes last, since a result that it passes on carries another server's.
    return `${head},"result":${stringifyDigits({ ...result, _meta: { ...result._meta, ...identity } })}}`;
  };
}
