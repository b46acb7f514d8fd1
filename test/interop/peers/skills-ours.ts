import { Server } from 'mcpwright/server';
import { addSkill, addSkills } from 'mcpwright/skills';
import { DAILY, NOTES } from './skills-shapes.js';

const [transport, era, folder] = process.argv.slice(2);
const server = new Server({ name: 'shelf', version: '1.0.0', pageSize: 2 });
await addSkills(server, folder, { prefix: 'acme' });
await addSkill(server, { 'SKILL.md': { frontmatter: NOTES, body: 'Take notes.' } });
await addSkill(server, {
  'SKILL.md': { frontmatter: DAILY, body: () => 'Report.' },
  'today.txt': () => 'Sunny',
});

const { serveHttp, serveStdio } = await (era === 'older'
  ? import('mcpwright/bridge')
  : import('mcpwright/node'));
if (transport === 'stdio') await serveStdio(server);
else console.log((await serveHttp(server, { port: 0 })).url);
