import { readFileSync } from 'node:fs';
import { fromUtf8 } from '../../runtime/util/bytes.js';

/** A value in quotes may span lines. A bare one ends at its line's end, or at a comment after a space. */
const VALUE = /"((?:\\"|[^"])*)"|'([^']*)'|`([^`]*)`|((?!["'`])(?:[^\S\n]*[^\s#]+(?![^\s#]))*)/.source;
/** Matches one setting, comment or empty line. */
const LINE = new RegExp(
  String.raw`[^\S\n]*(?:(?:export[ \t]+)?([\w.-]+)[ \t]*(?:=|: )[ \t]*(?:${VALUE})[^\S\n]*)?(?:(?<!\S)#[^\n]*)?\n`,
  'y',
);

/**
 * Reads a file of `NAME=value` lines. Node's `parseEnv` will not do: it joins a line to the next in ways that differ
 * from version to version, and so puts one variable's secret into another.
 *
 * @throws An error that names the line, and quotes nothing of it.
 */
export function readEnvFile(path: string): Record<string, string> {
  const text = `${fromUtf8(readFileSync(path)).replace(/\r\n?/g, '\n')}\n`;
  const variables = new Map<string, string>();
  for (let at = 0; at < text.length; at = LINE.lastIndex) {
    LINE.lastIndex = at;
    const match = LINE.exec(text);
    if (!match) {
      const line = text.slice(0, at).split('\n').length;
      throw new TypeError(
        `Line ${line} must be NAME=value. Put a value that holds a # in quotes, and close each quote.`,
      );
    }
    const [, name, double, single, backticked, bare] = match;
    const unescaped = double?.replaceAll('\\n', '\n').replaceAll('\\"', '"');
    if (name !== undefined) variables.set(name, unescaped ?? single ?? backticked ?? bare!);
  }
  return Object.fromEntries(variables);
}
