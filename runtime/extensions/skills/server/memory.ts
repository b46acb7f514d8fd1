import { stringify } from 'yaml';
import { SKILL_FILE, type SkillFrontmatter } from '../../../../generated/extensions/skills/index.js';
import type { MaybePromise } from '../../../index.js';
import type { ResourceContext } from '../../../server/index.js';
import { toUtf8 } from '../../../util/bytes.js';
import { isObject } from '../../../util/json.js';
import { quote } from '../../../util/text.js';
import { digestOf } from '../content.js';
import { isPlainName, joinPath, lastName, parentsOf, skillRootOf } from '../paths.js';
import { checkSkillSize, readFrontmatter } from './format.js';
import type { SkillContent, SkillLoader, SkillSource, SourceFile } from './source.js';

type Made<Content> = (ctx: ResourceContext) => MaybePromise<Content>;

/** A `SKILL.md` in two parts, so that you need not write YAML. */
export interface SkillDocument {
  /** At least `name` and `description`. */
  frontmatter: SkillFrontmatter;
  /** The Markdown below the frontmatter, or a function that makes it for each read. */
  body: string | Made<string>;
}

/**
 * A skill's files, by their paths in its directory. One must be `SKILL.md`. A function makes its file for each read,
 * and returns `undefined` if there is none. It also makes the skill dynamic, which some hosts refuse.
 */
export type SkillFiles = Readonly<
  Record<string, string | Uint8Array | SkillDocument | Made<string | Uint8Array | undefined>>
>;

interface MemoryFile extends SourceFile {
  /** As much of the file's start as is the same at every read. */
  readonly start: Uint8Array;
}

/** Bytes are copied, so that a later change to them cannot make the digest stale. */
function bytesOf(content: unknown, path: string): Uint8Array<ArrayBuffer> {
  if (typeof content === 'string') return toUtf8(content);
  if (content instanceof Uint8Array) return new Uint8Array(content);
  throw new TypeError(`The file ${quote(path)} must be a string or a Uint8Array.`);
}

/** Every string is quoted as in JSON, which all YAML parsers read alike, and in which no value can end the frontmatter. */
function headOf(frontmatter: SkillFrontmatter): string {
  const yaml = stringify(frontmatter, {
    defaultStringType: 'QUOTE_DOUBLE',
    defaultKeyType: 'PLAIN',
    doubleQuotedAsJSON: true,
    aliasDuplicateObjects: false,
  });
  return `---\n${yaml}---\n`;
}

async function fileOf(given: SkillFiles[string], path: string): Promise<MemoryFile> {
  if (typeof given === 'function') {
    const read = async (ctx: ResourceContext): Promise<Uint8Array | undefined> => {
      const made = await given(ctx);
      return made === undefined ? undefined : bytesOf(made, path);
    };
    return { start: new Uint8Array(), manifest: undefined, read };
  }
  if (isObject(given) && 'frontmatter' in given) {
    const { frontmatter, body } = given as SkillDocument;
    const head = headOf(frontmatter);
    const join = (text: unknown): string => {
      if (typeof text !== 'string') throw new TypeError(`The body of ${quote(path)} must be a string.`);
      return head + text;
    };
    if (typeof body !== 'function') return fileOf(join(body), path);
    return { ...(await fileOf(async (ctx) => join(await body(ctx)), path)), start: toUtf8(head) };
  }
  const bytes = bytesOf(given, path);
  return { start: bytes, manifest: { digest: await digestOf(bytes), size: bytes.length }, read: () => bytes };
}

/** Returns the skill whose `SKILL.md` lies in `root`, which is empty for the outermost. */
function contentAt(root: string, all: ReadonlyMap<string, MemoryFile>): SkillContent {
  const prefix = root && `${root}/`;
  const inside = [...all].filter(([path]) => path.startsWith(prefix));
  const files = new Map(inside.map(([path, file]) => [path.slice(prefix.length), file]));
  const { start } = files.get(SKILL_FILE) as MemoryFile;
  const frontmatter = readFrontmatter(start, prefix + SKILL_FILE, lastName(root) || undefined);
  return { frontmatter, files, directories: new Set([...files.keys()].flatMap(parentsOf)) };
}

/** Returns the source of one skill, and of any that are nested in it. */
export async function memorySource(given: SkillFiles): Promise<SkillSource> {
  if (!given?.[SKILL_FILE]) throw new TypeError(`Its files must include ${SKILL_FILE}.`);
  if (typeof given[SKILL_FILE] === 'function')
    throw new TypeError(`Its frontmatter must be fixed, so give ${SKILL_FILE} as { frontmatter, body }.`);
  const entries = Object.entries(given).map(([path, content]) => [path.normalize(), content] as const);
  const paths = entries.map(([path]) => path);
  checkSkillSize('Its files', paths.length, 0);
  const taken = new Set(paths.flatMap(parentsOf));
  for (const path of paths) {
    if (!path.split('/').every((name) => isPlainName(name) && !name.startsWith('.')))
      throw new TypeError(
        `${quote(path)} must be a path such as "references/forms.md", with no dotfile in it.`,
      );
    if (taken.has(path)) throw new TypeError(`${quote(path)} is also another file's path, or a directory.`);
    taken.add(path);
  }
  const files = new Map(
    await Promise.all(entries.map(async ([path, content]) => [path, await fileOf(content, path)] as const)),
  );
  const bytes = [...files.values()].reduce((sum, { start }) => sum + start.length, 0);
  checkSkillSize('Its files', files.size, bytes);

  const outermost = contentAt('', files);
  const { name } = outermost.frontmatter;
  const skills = new Map<string, SkillLoader>([[name, () => outermost]]);
  for (const root of paths.flatMap((path) => skillRootOf(path) ?? []).sort()) {
    let content: SkillContent | undefined;
    skills.set(joinPath(name, root), () => (content ??= contentAt(root, files)));
  }
  return () => skills;
}
