import { Server } from 'mcpwright/server';
import { addSkill, addSkills } from 'mcpwright/skills';

export const server = new Server({ name: 'shop', version: '1.0.0' });

await addSkills(server, new URL('skills', import.meta.url));

await addSkill(server, {
  'SKILL.md': {
    frontmatter: { name: 'shipping', description: 'Quote the cost of a delivery.' },
    body: 'Look up the zone in rates.csv.',
  },
  'rates.csv': 'zone,price\nhome,4\nabroad,12\n',
});
