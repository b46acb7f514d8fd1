// A stdio server of 2025-11-25, on the official SDK.
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';

const server = new McpServer({ name: 'older', version: '0.9.0' });
const say = (text) => ({ content: [{ type: 'text', text }] });

server.registerTool('about', {}, () =>
  say(
    JSON.stringify({
      pid: process.pid,
      cwd: process.cwd(),
      key: process.env.API_KEY,
      other: process.env.OTHER,
    }),
  ),
);
server.registerTool('ask', {}, async () => {
  const requestedSchema = { type: 'object', properties: {} };
  return say((await server.server.elicitInput({ message: 'Sure?', requestedSchema })).action);
});
server.registerTool('crash', {}, () => process.exit(7));
server.registerPrompt('greet', {}, () => ({
  messages: [{ role: 'user', content: say('Hello').content[0] }],
}));
server.registerResource('note', 'older://note', {}, (uri) => ({
  contents: [{ uri: uri.href, text: 'A note' }],
}));

console.error(`Starting with ${process.env.API_KEY}`);
await server.connect(new StdioServerTransport());
