import { Server } from 'mcpwright/server';
import { addSkills } from 'mcpwright/skills';
import { tasks } from 'mcpwright/tasks';
import { addContentFixtures } from './server-content.js';
import { addInputFixtures } from './server-input.js';
import { addOlderFixtures } from './server-older.js';
import { addProtocolFixtures } from './server-protocol.js';
import { addTaskFixtures } from './server-tasks.js';

const server = new Server({ name: 'mcpwright-conformance', version: '1.0.0', extensions: [tasks()] });
addContentFixtures(server);
addProtocolFixtures(server);
addInputFixtures(server);
addTaskFixtures(server);
addOlderFixtures(server);
await addSkills(server, new URL('../../examples/skills/skills', import.meta.url));

const { serveHttp } = await (process.env.BRIDGE ? import('mcpwright/bridge') : import('mcpwright/node'));
const { url } = await serveHttp(server, { port: Number(process.env.PORT ?? 0) });
console.log(url);
