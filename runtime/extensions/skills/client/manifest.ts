import * as codecs from '../../../../generated/extensions/skills/codecs.js';
import { SKILL_FILE, type Skill, type SkillResource } from '../../../../generated/extensions/skills/index.js';
import { LocalError } from '../../../index.js';
import { messageOf, quote } from '../../../util/text.js';
import { decodeName, isPlainName, isSkillName, lastName, pathAfter, skillRootOf } from '../paths.js';

const DIGEST = /^sha256:[\da-f]{64}$/;

/** What an entry says of a skill's files. */
export interface Manifest {
  /** The URI of the skill's directory. */
  readonly root: string;
  /** The files by their paths in that directory. A dynamic skill has no such list. */
  readonly files: ReadonlyMap<string, SkillResource> | undefined;
}

/** Checks an entry's shape and the extension's rules, and throws a `LocalError` that names what is wrong. */
export function manifestOf(entry: Skill): Manifest {
  const named = typeof entry?.uri === 'string' ? `The skill ${quote(entry.uri)}` : 'A skill';
  const invalid = (why: string): LocalError =>
    new LocalError('invalid-response', `${named} is not valid. ${why}`);
  try {
    codecs.Skill.decode(entry);
  } catch (error) {
    throw invalid(`${messageOf(error)}.`);
  }
  const { uri, frontmatter, resources } = entry;
  const { name } = frontmatter;
  const root = skillRootOf(uri);
  if (!isSkillName(name)) throw invalid(`${quote(name)} is not a skill's name.`);
  if (root === undefined || decodeName(lastName(root)) !== name || /[?#]/.test(root))
    throw invalid(`Its URI must end in /${name}/${SKILL_FILE}.`);
  if (resources === 'dynamic') return { root, files: undefined };

  const files = new Map<string, SkillResource>();
  for (const file of resources) {
    const path = pathAfter(`${root}/`, file.uri);
    if (path === undefined) throw invalid(`${quote(file.uri)} is not in its directory.`);
    if (files.has(path)) throw invalid(`${quote(file.uri)} is listed twice.`);
    if (!DIGEST.test(file.digest) || file.size < 0)
      throw invalid(`${quote(file.uri)} has no valid digest and size.`);
    files.set(path, file);
  }
  if (!files.has(SKILL_FILE)) throw invalid(`Its manifest lacks ${SKILL_FILE}.`);
  return { root, files };
}

/** Resolves `.` and `..` as a file system would. A path that leaves the directory gives `undefined`. */
function normalise(names: string[]): string | undefined {
  const kept: string[] = [];
  for (const name of names) {
    if (isPlainName(name)) kept.push(name);
    else if (name === '..' ? kept.pop() === undefined : name !== '.' && name !== '') return undefined;
  }
  return kept.join('/');
}

/**
 * Returns the paths in a skill that a reference may mean, the likeliest first. A relative one may be a file's path as
 * it stands, or the target of a Markdown link, which has escapes and perhaps a fragment.
 */
export function readingsOf(reference: string, root: string): string[] {
  const asLink = (text: string): string[] => text.replace(/#.*/s, '').split('/').map(decodeName);
  const isOwnUri = `${reference}/`.startsWith(`${root}/`);
  if (!isOwnUri && /^(\/|[a-z][a-z\d+.-]*:\/\/)/i.test(reference)) return [];
  const spellings = isOwnUri
    ? [asLink(reference.slice(root.length))]
    : [reference.split('/'), asLink(reference)];
  return [...new Set(spellings.flatMap((names) => normalise(names) ?? []))];
}

/** Returns the first of the readings that is one of `paths`, in any Unicode form. */
export function findPath(readings: string[], paths: readonly string[]): string | undefined {
  const composed = readings.map((reading) => reading.normalize());
  return (
    readings.find((each) => paths.includes(each)) ?? paths.find((path) => composed.includes(path.normalize()))
  );
}

/** Returns the directories of `files` that are as deep as `path`. All of a long path's would take quadratic space. */
export function directoriesLike(path: string, files: readonly string[]): string[] {
  const depth = path === '' ? 0 : path.split('/').length;
  const starts = files.map((file) => file.split('/', depth + 1));
  return starts.filter((names) => names.length > depth).map((names) => names.slice(0, depth).join('/'));
}
