import { readFileSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { fromUtf8 } from '../../runtime/util/bytes.js';
import { isObject } from '../../runtime/util/json.js';
import { explainFailure, quote } from '../../runtime/util/text.js';
import { fitNames } from '../names.js';
import { readEntry } from './entry.js';
import { Fields } from './fields.js';
import { parseJsonc, type Repeat } from './jsonc.js';
import { originOf, type Origin } from './origin.js';
import type { ConfigSource, ReadConfigOptions, ServerEntry } from './types.js';
import { Variables } from './variables.js';

/** Where hosts keep their servers: most of them, VS Code's mcp.json, VS Code's settings.json, and Zed. */
const SECTIONS = [['mcpServers'], ['servers'], ['mcp', 'servers'], ['context_servers']];
/** This leaves a tool's own name half of the 128 characters that the protocol advises. */
const MAX_PREFIX_LENGTH = 64;
/** Claude Code keeps its history in the same file, which can make that tens of megabytes. */
const MAX_FILE_BYTES = 64 * 1024 * 1024;

function readText(path: string): string {
  if (statSync(path).size > MAX_FILE_BYTES) throw new TypeError(`It is larger than ${MAX_FILE_BYTES} bytes.`);
  const bytes = readFileSync(path);
  return explainFailure('Save it as UTF-8.', () => fromUtf8(bytes));
}

function repeated({ path, where }: Repeat): TypeError {
  return new TypeError(`The key ${quote(path.at(-1)!)} is repeated at ${where()}. Keep one of them.`);
}

/** Returns each server's entry as it was written, or an error in place of one that is written twice. */
function gatherEntries(config: Record<string, unknown>, repeats: Repeat[]): Map<string, unknown> {
  const valueAt = (path: string[]): unknown =>
    path.reduce((value: unknown, key) => (isObject(value) ? value[key] : undefined), config);
  const sections = SECTIONS.filter((path) => valueAt(path) != null);
  if (sections.length === 0) throw new TypeError('It has neither "mcpServers" nor "servers".');

  const entries = new Map<string, unknown>();
  for (const path of sections) {
    const section = valueAt(path);
    if (!isObject(section))
      throw new TypeError(`"${path.join('.')}" must be an object that has each server under its name.`);
    for (const [name, entry] of Object.entries(section))
      entries.set(
        name,
        entries.has(name) ? new TypeError('Two sections have a server of this name.') : entry,
      );
  }
  // Hosts keep the last of two equal keys, and so lose a server or a setting without a word.
  const spoiled = new Map<string, Repeat>();
  for (const repeat of repeats) {
    const section = sections.find((path) => path.every((key, at) => repeat.path[at] === key));
    const name = section && repeat.path[section.length];
    if (name !== undefined) spoiled.set(name, spoiled.get(name) ?? repeat);
    else if (section || repeat.path[0] === 'mcp') throw repeated(repeat);
  }
  for (const [name, repeat] of spoiled) entries.set(name, repeated(repeat));
  return entries;
}

function readEntries(
  { value, repeats }: ReturnType<typeof parseJsonc>,
  origin: Origin,
  { env = process.env }: ReadConfigOptions,
): ServerEntry[] {
  const config = isObject(value) ? value : {};
  const entries = gatherEntries(config, repeats);
  const settings = isObject(config.mcp) ? config.mcp : {};
  const variables = new Variables(env, origin, config.inputs ?? settings.inputs);
  // These two lists are Gemini CLI's.
  const [allowed, excluded] = ['allowed', 'excluded'].map((name) => new Fields(settings).list(name));

  return [...fitNames(entries.keys(), MAX_PREFIX_LENGTH)].map(([name, prefix]): ServerEntry => {
    if (excluded?.includes(name) || allowed?.includes(name) === false)
      return { name, prefix, type: 'disabled' };
    const given = entries.get(name);
    if (given instanceof Error) return { name, prefix, type: 'invalid', error: given };
    try {
      return { name, prefix, ...readEntry(given, variables, origin) };
    } catch (error) {
      return { name, prefix, type: 'invalid', error: error as Error };
    }
  });
}

/**
 * Reads a host's config, and starts nothing. An entry that cannot be used comes back as `invalid`, with its error.
 * `connectAll` and `mountAll` take the entries too, so you can choose among them, or join those of several files.
 *
 * @throws A `TypeError` if the file as a whole cannot be used.
 * @example
 * const remote = readConfig('.mcp.json').filter((entry) => entry.type === 'http');
 */
export function readConfig(source: ConfigSource, options: ReadConfigOptions = {}): ServerEntry[] {
  if (typeof source !== 'string' && !(source instanceof URL)) {
    return explainFailure('The config cannot be used.', () =>
      readEntries({ value: source, repeats: [] }, originOf(undefined), options),
    );
  }
  // Its text would otherwise end up in the error, secrets and all.
  if (/^\s*\{/.test(String(source)))
    throw new TypeError('Pass a config as a path or an object, not as JSON text.');
  const path = source instanceof URL ? fileURLToPath(source) : source;
  return explainFailure(`The config ${path} cannot be used.`, () =>
    readEntries(parseJsonc(readText(path)), originOf(path), options),
  );
}
