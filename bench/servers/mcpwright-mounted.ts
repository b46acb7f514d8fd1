// The mcpwright server's tools on a server of their own, mounted in the same process under the same names.
import { serveHttp, serveStdio } from 'mcpwright/node';
import { Server } from 'mcpwright/server';
import { announce, onHttp, price, tools } from './workload.js';

const prefix = 'quote';
const inner = new Server({ name: 'inner', version: '1.0.0' });
for (const tool of tools)
  inner.tool({ ...tool, name: tool.name.slice(`${prefix}_`.length) }, async (basket) => price(basket));
const server = new Server({ name: 'bench', version: '1.0.0' });
server.mount(inner, { prefix });

if (onHttp) announce((await serveHttp(server)).url);
else await serveStdio(server);
