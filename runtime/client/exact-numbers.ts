import type { CallToolResult, Result } from '../../generated/index.js';
import { Digits } from '../util/digits.js';
import { isObject, isTree } from '../util/json.js';
import { mayHaveLostNumbers, reparseLostNumbers } from '../util/numbers.js';

/** The members that hold the server's own data. Elsewhere the protocol wants a number, as in a schema's `maximum`. */
const FREE_MEMBERS = ['structuredContent', '_meta', 'data'];
/** The members that lead to those. An extension may nest a result in its own result or notification. */
const OUTER_MEMBERS = ['result', 'params', 'error'];

/** Structured content as plain parsing gave it, by its exact form, or by its result if it is only a number. */
const rounded = new WeakMap<object, unknown>();

function takeExact(message: unknown, exact: unknown): void {
  if (!isObject(message) || !isObject(exact)) return;
  if (exact.structuredContent !== message.structuredContent)
    rounded.set(
      isTree(exact.structuredContent) ? exact.structuredContent : message,
      message.structuredContent,
    );
  for (const name of FREE_MEMBERS) if (name in message) message[name] = exact[name];
  for (const name of OUTER_MEMBERS) takeExact(message[name], exact[name]);
  // An extension's result may list things that have data of their own.
  for (const [name, list] of Object.entries(message))
    if (Array.isArray(list) && !FREE_MEMBERS.includes(name))
      list.forEach((item, index) => takeExact(item, (exact[name] as unknown[])[index]));
}

/** Parses a server's message. In its data, a number that a double cannot hold becomes a string of its digits. */
export function parseExactly(text: string): unknown {
  const message: unknown = JSON.parse(text);
  if (!mayHaveLostNumbers(message)) return message;
  takeExact(
    message,
    reparseLostNumbers(text, (literal) => `"${literal}"`),
  );
  return message;
}

/** Returns structured content with numbers wherever the server wrote them, which is what its schema describes. */
export function withNumbers(result: CallToolResult): unknown {
  const { structuredContent } = result;
  return rounded.get(isTree(structuredContent) ? structuredContent : result) ?? structuredContent;
}

function marked(numeric: unknown, exact: unknown): unknown {
  if (!isTree(numeric) || !isTree(exact)) return numeric === exact ? exact : new Digits(exact);
  for (const key in numeric) exact[key] = marked(numeric[key], exact[key]);
  return exact;
}

/** Turns the strings that stand for numbers in structured content into `Digits`, so that they can be sent on as numbers. */
export function markDigits(result: Result): void {
  const numeric = withNumbers(result as CallToolResult);
  if (numeric !== result.structuredContent)
    result.structuredContent = marked(numeric, result.structuredContent);
  if (isObject(result.result)) markDigits(result.result);
}

/** Notes the digits of each rounded number, or `undefined` where several numbers were rounded to the same one. */
function noteDigits(numeric: unknown, exact: unknown, digits: Map<unknown, unknown>): void {
  if (isTree(numeric) && isTree(exact))
    for (const key in numeric) noteDigits(numeric[key], exact[key], digits);
  else if (numeric !== exact)
    digits.set(numeric, digits.has(numeric) && digits.get(numeric) !== exact ? undefined : exact);
}

/** Returns `parsed`, which a schema made of `numeric`, with the digits that only `exact` has. */
export function withDigits(parsed: unknown, numeric: unknown, exact: unknown): unknown {
  if (numeric === exact) return parsed;
  const digits = new Map<unknown, unknown>();
  noteDigits(numeric, exact, digits);
  function restore(value: unknown, numericHere: unknown, exactHere: unknown): unknown {
    const restoreMember = (member: unknown, key: string | number): unknown =>
      restore(member, Object(numericHere)[key], Object(exactHere)[key]);
    if (Array.isArray(value)) return value.map(restoreMember);
    if (isTree(value) && Object.getPrototypeOf(value) === Object.prototype)
      return Object.fromEntries(
        Object.entries(value).map(([key, member]) => [key, restoreMember(member, key)]),
      );
    // A schema may have coerced the number, and a transform may have moved it.
    const isCoerced =
      typeof value === 'bigint'
        ? value.toString() === Number(value).toFixed() || Number(value) === numericHere
        : typeof numericHere === 'number' && value === String(numericHere);
    const number = isCoerced ? Number(value) : value;
    if (typeof number !== 'number' || !digits.has(number)) return value;
    const found = number === numericHere ? exactHere : (digits.get(number) ?? value);
    if (typeof value === 'string') return String(found);
    return typeof value === 'bigint' ? BigInt(found as string) : found;
  }
  return restore(parsed, numeric, exact);
}
