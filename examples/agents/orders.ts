import { serveStdio } from 'mcpwright/node';
import { Server } from 'mcpwright/server';
import { z } from 'zod';

const server = new Server({ name: 'orders', version: '1.0.0' });
server.tool(
  {
    name: 'find',
    description: 'Finds an order by its number.',
    input: z.object({ id: z.number() }),
    output: z.object({ id: z.number(), sku: z.string(), status: z.string() }),
  },
  ({ id }) => ({ id, sku: 'tea', status: 'waiting for stock' }),
);
await serveStdio(server);
