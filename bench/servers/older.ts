// A stdio server of 2025-11-25, as most of those behind a gateway are.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { price, resultOf, tools } from './workload.js';

const server = new McpServer({ name: 'bench', version: '1.0.0' });
for (const { name, description, input, output } of tools) {
  server.registerTool(name, { description, inputSchema: input, outputSchema: output }, async (basket) =>
    resultOf(price(basket)),
  );
}
await server.connect(new StdioServerTransport());
