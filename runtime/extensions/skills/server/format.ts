// What the Agent Skills format, and the extension's limits, ask of a skill that is served.
// See https://agentskills.io/specification
import {
  MAX_SKILL_BYTES,
  MAX_SKILL_FILES,
  type SkillFrontmatter,
} from '../../../../generated/extensions/skills/index.js';
import { isObject } from '../../../util/json.js';
import { quote } from '../../../util/text.js';
import { parseSkillFile } from '../frontmatter.js';
import { isSkillName } from '../paths.js';

const MAX_CHARACTERS = { description: 1024, compatibility: 500 };

/**
 * Returns the frontmatter of a `SKILL.md`, or throws an error that names the file and the line.
 *
 * @param directory The name of the directory that holds the file, where it has one.
 */
export function readFrontmatter(bytes: Uint8Array, file: string, directory?: string): SkillFrontmatter {
  const { frontmatter, faultAt } = parseSkillFile(bytes, file);
  const textOf = (field: string): string => {
    const value = frontmatter[field];
    if (value === undefined) throw faultAt([], `The frontmatter has no ${field}.`);
    if (typeof value !== 'string' && value !== null)
      throw faultAt([field], `The ${field} must be text. Put it in quotes.`);
    if (!value?.trim()) throw faultAt([field], `The ${field} is empty.`);
    return value;
  };

  const name = textOf('name');
  if (!isSkillName(name))
    throw faultAt(
      ['name'],
      `The name ${quote(name)} must be at most 64 of a-z, 0-9 and single inner hyphens.`,
    );
  if (directory !== undefined && name !== directory)
    throw faultAt(['name'], `The name ${quote(name)} must be that of its folder, ${quote(directory)}.`);
  for (const [field, most] of Object.entries(MAX_CHARACTERS)) {
    if (field !== 'description' && frontmatter[field] === undefined) continue;
    const { length } = [...textOf(field)];
    if (length > most) throw faultAt([field], `The ${field} has ${length} characters, and may have ${most}.`);
  }
  const { metadata = {} } = frontmatter;
  if (!isObject(metadata)) throw faultAt(['metadata'], 'The metadata must be keys with text for values.');
  for (const [key, value] of Object.entries(metadata))
    if (typeof value !== 'string')
      throw faultAt(['metadata', key], `The metadata ${quote(key)} must be text. Put it in quotes.`);
  return frontmatter as SkillFrontmatter;
}

/** Throws if a skill is larger than hosts have to accept. */
export function checkSkillSize(skill: string, files: number, bytes: number): void {
  if (files > MAX_SKILL_FILES)
    throw new RangeError(`${skill}: A skill may have ${MAX_SKILL_FILES} files, and this has more.`);
  if (bytes > MAX_SKILL_BYTES)
    throw new RangeError(`${skill}: A skill may have ${MAX_SKILL_BYTES} bytes in all, and this has more.`);
}
