import { endOfString, isTree } from './json.js';

/** Only a number with 16 digits before its point, or 3 in its exponent, can be lost. Text in a string may match too. */
const MAY_BE_LOST = /[:,[]\s*-?(?:\d{16}|[\d.]+[eE]\+?\d{3})/;

/** Whether a literal overflows, or is an integer that would be written back with other digits. */
function isLost(literal: string): boolean {
  const size = Math.abs(Number(literal));
  if (size <= Number.MAX_SAFE_INTEGER) return false;
  if (size === Infinity) return true;
  const digits = /^-?(\d+)$/.exec(literal)?.[1];
  const kept = size.toExponential().replace(/\.|e.*/g, '');
  return digits !== undefined && digits !== kept.padEnd(digits.length, '0');
}

/** Below this depth the text is searched instead, so that no value can overflow the stack. */
const MAX_WALKED_DEPTH = 64;

/**
 * Whether parsing may have lost a number in this value. Every message is asked this, and a walk through its values
 * takes a fraction of the time that a search through its text does.
 */
export function mayHaveLostNumbers(parsed: unknown, depth = 0): boolean {
  if (typeof parsed === 'number') return Math.abs(parsed) > Number.MAX_SAFE_INTEGER;
  if (!isTree(parsed)) return false;
  if (depth > MAX_WALKED_DEPTH) return true;
  if (Array.isArray(parsed)) {
    for (let index = 0; index < parsed.length; index++)
      if (mayHaveLostNumbers(parsed[index], depth + 1)) return true;
  } else {
    for (const key in parsed) if (mayHaveLostNumbers(parsed[key], depth + 1)) return true;
  }
  return false;
}

/**
 * Parses valid JSON again, with other JSON in place of each number that a double cannot hold.
 * Returns `undefined` if it has no such number.
 */
export function reparseLostNumbers(text: string, replace: (literal: string) => string): unknown {
  if (!MAY_BE_LOST.test(text)) return undefined;
  const token = /"|-?\d[\d.eE+-]{4,}/g;
  let rewritten = '';
  let copied = 0;
  for (let match; (match = token.exec(text));) {
    if (match[0] === '"') token.lastIndex = endOfString(text, match.index) + 1;
    else if (isLost(match[0])) {
      rewritten += text.slice(copied, match.index) + replace(match[0]);
      copied = token.lastIndex;
    }
  }
  return copied === 0 ? undefined : JSON.parse(rewritten + text.slice(copied));
}

/** The JSON that stands for a lost number. It parses as `Infinity`, which nothing can mistake for the real value. */
export const LOST = '1e999';

/** What a peer is told of a lost number, after its path. */
export const LOST_ADVICE = 'is too large to be read exactly as a number';

/** Returns the path of the first `NaN` or infinity in a value. */
export function findNonFinite(value: unknown): (string | number)[] | undefined {
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : [];
  if (typeof value !== 'object' || value === null) return undefined;
  // Every call passes here, and plain loops are several times faster than one over either kind of key.
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) {
      const path = findNonFinite(value[index]);
      if (path) return [index, ...path];
    }
    return undefined;
  }
  const members = value as Record<string, unknown>;
  if (typeof members.toJSON === 'function') return undefined;
  for (const key in members) {
    const path = findNonFinite(members[key]);
    if (path) return [key, ...path];
  }
  return undefined;
}

/**
 * Writes a value that other code has parsed back as JSON. Its digits are gone, so an integer that may have been
 * rounded counts as lost. From 1e21 on, a number is taken to be a float, as JavaScript writes it.
 */
export function stringifyParsed(parsed: unknown): string {
  const text = JSON.stringify(parsed);
  if (!MAY_BE_LOST.test(text) && !(text.includes('null') && findNonFinite(parsed))) return text;
  return stringifyLost(parsed, (size) => size > Number.MAX_SAFE_INTEGER && size < 1e21);
}

/** Writes JSON with `LOST` for each infinity, which would become `null`, and for each number of a doubtful size. */
export function stringifyLost(parsed: unknown, isDoubtful?: (size: number) => boolean): string {
  const mark = crypto.randomUUID();
  const marked = JSON.stringify(parsed, (_key, value: unknown) => {
    const size = typeof value === 'number' ? Math.abs(value) : 0;
    return size === Infinity || isDoubtful?.(size) ? mark : value;
  });
  return marked.replaceAll(`"${mark}"`, LOST);
}
