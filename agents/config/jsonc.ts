import { parseTree, printParseErrorCode, stripComments, type Node, type ParseError } from 'jsonc-parser';
import { nestsDeeperThan } from '../../runtime/util/json.js';

const MAX_DEPTH = 100;

/** A key that an object has twice. */
export interface Repeat {
  readonly path: readonly string[];
  /** Returns its place, as in "line 3, column 5". */
  where(): string;
}

function placeIn(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return `line ${lines.length}, column ${lines.at(-1)!.length + 1}`;
}

function describe({ error }: ParseError): string {
  const name = printParseErrorCode(error);
  const words = name.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase();
  return name === 'InvalidEscapeCharacter' ? `${words} (write each backslash of a path twice)` : words;
}

/**
 * Parses JSON with comments and trailing commas. A number comes back as the text that spells it, since an id or a
 * version in `args` must keep its digits.
 *
 * @throws An error that names the line and the column. It quotes no value, since a value may be a secret.
 */
export function parseJsonc(text: string): { value: unknown; repeats: Repeat[] } {
  if (nestsDeeperThan(stripComments(text), MAX_DEPTH))
    throw new TypeError(`It nests more than ${MAX_DEPTH} levels deep.`);
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error)
    throw new TypeError(`It is not valid JSON: ${describe(error)} at ${placeIn(text, error.offset)}.`);

  const repeats: Repeat[] = [];
  function valueOf({ type, value, offset, length, children = [] }: Node, path: string[]): unknown {
    if (type === 'number') return text.slice(offset, offset + length);
    if (type === 'array') return children.map((item) => valueOf(item, path));
    if (type !== 'object') return value;
    const members = new Map<string, unknown>();
    for (const member of children) {
      const [{ value: key }, held] = member.children as [{ value: string }, Node];
      if (members.has(key)) repeats.push({ path: [...path, key], where: () => placeIn(text, member.offset) });
      members.set(key, valueOf(held, [...path, key]));
    }
    return Object.fromEntries(members);
  }
  return { value: root && valueOf(root, []), repeats };
}
