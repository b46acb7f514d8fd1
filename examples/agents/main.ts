// Three servers in an agent. Two speak 2026-07-28, and the third an older revision.
import { generateText, stepCountIs } from 'ai';
import { aiTools, connectAll } from 'mcpwright/agents';
import { model } from './model.js';

const client = await connectAll(new URL('mcp.json', import.meta.url));
const tools = await aiTools(client);
const { text } = await generateText({ model, tools, prompt: 'Where is order 7?', stopWhen: stepCountIs(10) });
console.log(text);
await client.close();
