import type { Registration, Server } from '../../../server/index.js';
import { messageOf } from '../../../util/text.js';
import { Collection } from './collection.js';
import { folderSource } from './folder.js';
import { followFolders } from './follow.js';
import { memorySource, type SkillFiles } from './memory.js';
import type { SkillOptions } from './served-skill.js';

/**
 * Serves every skill in a folder, at any depth, and advertises the extension. The folder may also be one skill.
 * What is served follows the folder as it changes. Dotfiles, and links that lead out of it, are never served.
 *
 * @param folder A path, which is taken from the working directory, or a `file:` URL.
 * @throws TypeError if the folder has no skill, or an invalid one. The message names each file and line.
 * @example
 * await addSkills(server, new URL('./skills', import.meta.url));
 */
export async function addSkills(
  server: Server,
  folder: string | URL,
  options: SkillOptions = {},
): Promise<Registration> {
  try {
    const source = folderSource(folder, (error) => server.report(error));
    const registration = await new Collection(server, source, options).open();
    followFolders(server);
    return registration;
  } catch (cause) {
    throw new TypeError(`The skills in ${folder} cannot be added. ${messageOf(cause)}`, { cause });
  }
}

/**
 * Serves a skill whose files are in memory, and advertises the extension. It needs no file system.
 *
 * @throws TypeError if the skill is invalid, or the server has one at its URI.
 * @example
 * await addSkill(server, {
 *   'SKILL.md': { frontmatter: { name: 'refunds', description: 'Refund an order.' }, body: 'Follow policy.md.' },
 *   'policy.md': policy,
 * });
 */
export async function addSkill(
  server: Server,
  files: SkillFiles,
  options: SkillOptions = {},
): Promise<Registration> {
  try {
    return await new Collection(server, await memorySource(files), options).open();
  } catch (cause) {
    throw new TypeError(`The skill cannot be added. ${messageOf(cause)}`, { cause });
  }
}
