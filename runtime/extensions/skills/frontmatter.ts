import { isNode, parseDocument, visit, type YAMLError } from 'yaml';
import { exceedsBytes } from '../../util/bytes.js';
import { isObject } from '../../util/json.js';
import { messageOf, printable } from '../../util/text.js';
import { exactText } from './content.js';

/** The parser compares each key with all the others, so a peer's frontmatter must not be as long as a message. */
const MAX_FRONTMATTER_BYTES = 64 * 1024;

/** The parser walks the whole text for an alias, and its own limit on what they expand to overlooks empty lists. */
const MAX_ALIASES = 16;

const OPENING = /^\uFEFF?---[ \t]*\r?\n/;
const CLOSING = /\n---[ \t]*(\r?\n|$)/;

/** A `SKILL.md`, taken apart. */
export interface ParsedSkillFile {
  readonly frontmatter: Record<string, unknown>;
  readonly body: string;
  /** Returns an error that names the file, and the line of the field at these keys. */
  faultAt(keys: string[], why: string): TypeError;
}

function lineOf(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}

/** Names the two common slips that the parser's own words do not. */
function hintFor({ code }: YAMLError, line: string): string {
  if (/^\u00a0|:\u00a0/.test(line)) return ' The line has a no-break space where it needs a plain one.';
  return code === 'BLOCK_AS_IMPLICIT_KEY' ? ' Put a value that holds ": " in quotes.' : '';
}

/**
 * Reads a `SKILL.md`, with YAML 1.2's core schema. Both sides use this, so they cannot read one file in two ways.
 *
 * @param file Names the file in errors, which begin with `file:line:`.
 */
export function parseSkillFile(bytes: Uint8Array, file: string): ParsedSkillFile {
  const fault = (line: number, why: string): TypeError => new TypeError(`${file}:${line}: ${why}`);
  const text = exactText(bytes);
  if (text === undefined) {
    const mangled = new TextDecoder().decode(bytes);
    throw fault(
      lineOf(mangled, mangled.indexOf('\uFFFD')),
      'This is not UTF-8. Save the file in that encoding.',
    );
  }
  if (!OPENING.test(text))
    throw fault(1, 'The first line must be ---, ending in LF or CRLF, with the frontmatter below it.');
  const closing = CLOSING.exec(text);
  if (!closing) throw fault(1, 'No line of --- closes the frontmatter.');
  // The opening line is YAML too, and keeping it makes the parser's lines those of the file.
  const yaml = text.slice(0, closing.index + 1);
  if (exceedsBytes(yaml, MAX_FRONTMATTER_BYTES))
    throw fault(1, `The frontmatter is larger than ${MAX_FRONTMATTER_BYTES} bytes.`);

  // YAML forbids these, and this parser lets them through.
  const control = yaml.search(/[^\P{Cc}\t\n\r\x7f-\x9f]/u);
  if (control !== -1) throw fault(lineOf(yaml, control), 'The frontmatter holds a control character.');

  const options = { prettyErrors: false, resolveKnownTags: false, stringKeys: true };
  const document = parseDocument(yaml, options);
  const lineAt = (offset = 0): number => lineOf(yaml, Math.min(offset, yaml.length - 1));
  // A warning is something that the parser guessed at, such as a tag that it does not know.
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) {
    const line = lineAt(problem.pos[0]);
    const hint = hintFor(problem, yaml.split('\n')[line - 1] ?? '');
    throw fault(line, `This is not valid YAML. ${printable(problem.message)}.${hint}`);
  }
  let aliases = 0;
  visit(document, {
    Alias(_, { range }) {
      if (++aliases > MAX_ALIASES)
        throw fault(lineAt(range?.[0]), `The frontmatter may have ${MAX_ALIASES} aliases, and has more.`);
    },
    Scalar(_, { value, source = '', range }) {
      const fitsJson = /^[-+]?\d+$/.test(source) ? Number.isSafeInteger : Number.isFinite;
      if (typeof value === 'number' && !fitsJson(value))
        throw fault(
          lineAt(range?.[0]),
          `JSON cannot hold the number ${printable(source)}. Put it in quotes.`,
        );
    },
  });

  let frontmatter: unknown;
  try {
    frontmatter = JSON.parse(JSON.stringify(document.toJS()));
  } catch (error) {
    throw fault(2, `An alias in the frontmatter cannot be expanded. ${printable(messageOf(error))}`);
  }
  if (!isObject(frontmatter)) throw fault(2, 'The frontmatter must be fields, such as "name: my-skill".');
  return {
    frontmatter,
    body: text.slice(closing.index + closing[0].length),
    faultAt(keys, why) {
      const node = document.getIn(keys, true);
      return fault(lineAt(isNode(node) ? node.range?.[0] : 0), why);
    },
  };
}
