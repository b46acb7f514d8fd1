import { Client, httpTransport } from 'mcpwright/client';
import { subscribe } from 'mcpwright/events';

const client = new Client({
  name: 'page',
  version: '1.0.0',
  transport: httpTransport(`${location.origin}/mcp`),
});

globalThis.readEvents = async (mode, cursor, count) => {
  const numbers = [];
  for await (const { data } of await subscribe(client, 'message.posted', {}, { mode, cursor }))
    if (numbers.push(data.n) === count) break;
  return numbers;
};
