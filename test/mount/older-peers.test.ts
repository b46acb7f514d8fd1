import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { Client as OlderClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { httpTransport, serveHttp, stdioTransport } from 'mcpwright/bridge';
import { z } from 'zod';
import { connect, gate, testClient, testServer, textOf } from '../support/pair.js';

const EVERYTHING = fileURLToPath(
  import.meta.resolve('@modelcontextprotocol/server-everything/dist/index.js'),
);

async function olderClient(t, front, options) {
  const served = await serveHttp(front);
  const client = new OlderClient({ name: 'older', version: '1.0.0' }, { capabilities: { elicitation: {} } });
  t.after(() => client.close().then(served.close));
  await client.connect(new StreamableHTTPClientTransport(new URL(served.url), options));
  return client;
}

test('an older server asks a caller who takes questions, though the first caller took none', async (t) => {
  const front = testServer();
  const source = testClient(
    t,
    stdioTransport({ command: process.execPath, args: [EVERYTHING], stderr: 'ignore' }),
  );
  front.mount(source, { prefix: 'all', listTimeoutMs: 60_000 });
  assert.equal(textOf(await connect(t, front).callTool('all_echo', { message: 'hi' })), 'Echo: hi');
  const asking = connect(t, front, { onElicit: () => ({ action: 'decline' }) });
  assert.match(textOf(await asking.callTool('all_trigger-elicitation-request')), /declined/);
});

test('an older client that gives up a call at its question frees the mounted handler', async (t) => {
  const [front, inner, answered, giveUp] = [testServer(), testServer(), gate(), new AbortController()];
  inner.tool({ name: 'ask' }, async (_, ctx) =>
    answered.open(await ctx.ask('sure', { message: 'Sure?', schema: z.object({ yes: z.boolean() }) })),
  );
  front.mount(inner, { prefix: 'a' });
  const client = await olderClient(t, front);
  client.setRequestHandler(ElicitRequestSchema, () => new Promise(() => giveUp.abort()));
  await assert.rejects(client.callTool({ name: 'a_ask' }, undefined, { signal: giveUp.signal }));
  assert.deepEqual(await answered.opened, { action: 'cancel' });
});

test('a number that a double cannot hold reaches an older client digit for digit', async (t) => {
  const data = '"structuredContent":{"id":12345678901234567891}';
  const upstream = createServer(async (request, response) => {
    const { id, method } = JSON.parse(Buffer.concat(await request.toArray()));
    const members =
      method === 'tools/call'
        ? `"content":[],${data}`
        : '"tools":[],"supportedVersions":["2026-07-28"],"capabilities":{},"ttlMs":0,"cacheScope":"private"';
    response.setHeader('content-type', 'application/json');
    response.end(`{"jsonrpc":"2.0","id":${id},"result":{"resultType":"complete",${members}}}`);
  }).listen(0, '127.0.0.1');
  t.after(() => upstream.close().closeAllConnections());
  await once(upstream, 'listening');
  const front = testServer();
  front.mount(testClient(t, httpTransport(`http://127.0.0.1:${upstream.address().port}/mcp`)), {
    prefix: 'a',
  });
  let body;
  const client = await olderClient(t, front, {
    async fetch(url, init) {
      const response = await fetch(url, init);
      if (init.body?.includes('a_ids')) body = await response.clone().text();
      return response;
    },
  });
  await client.callTool({ name: 'a_ids' });
  assert.ok(body.includes(data), body);
});
