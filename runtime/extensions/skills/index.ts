export * from '../../../generated/extensions/skills/index.js';
export { getSkill, listSkills, RemoteSkill, type SkillFile } from './client/remote-skill.js';
export { readDirectory } from './client/requests.js';
export { SkillVerificationError, type VerificationFailure } from './client/verify.js';
export { addSkill, addSkills } from './server/add.js';
export type { SkillDocument, SkillFiles } from './server/memory.js';
export type { SkillOptions } from './server/served-skill.js';
