import { SKILL_FILE, type Skill, type SkillResource } from '../../../../generated/extensions/skills/index.js';
import { LocalError } from '../../../index.js';
import { quote } from '../../../util/text.js';
import { decodeName, isPlainName, isSkillName, lastName, pathAfter, skillRootOf } from '../paths.js';

const DIGEST = /^sha256:[\da-f]{64}$/;

/** What an entry says of a skill's files. */
export interface Manifest {
  /** The URI of the skill's directory. */
  readonly root: string;
  /** The files by their paths in that directory. A dynamic skill has no such list. */
  readonly files: ReadonlyMap<string, SkillResource> | undefined;
}

/** Checks the rules that an entry's codec cannot, and throws a `LocalError` that names the one that is broken. */
export function manifestOf({ uri, frontmatter: { name }, resources }: Skill): Manifest {
  const invalid = (why: string): LocalError =>
    new LocalError('invalid-response', `The skill ${quote(uri)} is not valid. ${why}`);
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
  return spellings.flatMap((names) => normalise(names) ?? []);
}

/** Returns the first of the readings that is one of `paths`, in any Unicode form. */
export function findPath(readings: string[], paths: readonly string[]): string | undefined {
  const composed = readings.map((reading) => reading.normalize());
  return (
    readings.find((each) => paths.includes(each)) ?? paths.find((path) => composed.includes(path.normalize()))
  );
}
