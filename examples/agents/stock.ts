import { serveStdio } from 'mcpwright/node';
import { Server } from 'mcpwright/server';
import { z } from 'zod';

const server = new Server({ name: 'stock', version: '1.0.0' });
server.tool(
  { name: 'find', description: 'Says whether an item is in stock.', input: z.object({ sku: z.string() }) },
  ({ sku }) => `There is no ${sku} until Friday.`,
);
await serveStdio(server);
