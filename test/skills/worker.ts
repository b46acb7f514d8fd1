import { createHandler, Server } from 'mcpwright/server';
import { addSkill, addSkills } from 'mcpwright/skills';

// Built at start-up, where workerd allows no I/O, timers or randomness.
const server = new Server({ name: 'edge', version: '1.0.0' });
const refusal = await addSkills(server, 'skills').catch((error) => error.message);
await addSkill(server, {
  'SKILL.md': { frontmatter: { name: 'a', description: 'About a' }, body: refusal },
  'logo.png': new Uint8Array([0, 255]),
});

export default { fetch: createHandler(server) };
