import assert from 'node:assert/strict';
import { test } from 'node:test';
import { connect, testServer } from '../support/pair.js';
import { line, message, rawStdio } from '../support/wire.js';

test('capabilities derive from what is registered, and so do the methods', async (t) => {
  const server = testServer({ instructions: 'Be brief.', title: 'Test' });
  const client = connect(t, server);
  assert.deepEqual(await client.discover(), {
    resultType: 'complete',
    supportedVersions: ['2026-07-28'],
    capabilities: {},
    instructions: 'Be brief.',
    ttlMs: 0,
    cacheScope: 'private',
    _meta: { 'io.modelcontextprotocol/serverInfo': { name: 'test', version: '1.0.0', title: 'Test' } },
  });
  await assert.rejects(client.listTools(), { code: -32601 });

  const tool = server.tool({ name: 'a' }, () => '');
  server.prompt({ name: 'p', complete: {} }, () => '');
  server.resource({ name: 'r', uri: 'x://r' }, () => '');
  assert.deepEqual((await client.discover()).capabilities, {
    tools: { listChanged: true },
    prompts: { listChanged: true },
    resources: { listChanged: true, subscribe: true },
    completions: {},
  });
  tool.remove();
  assert.deepEqual((await client.listTools()).tools, []);
});

test('a server that starts empty can declare a kind', async (t) => {
  const client = connect(t, testServer({ capabilities: { tools: {}, experimental: { x: {} } } }));
  assert.deepEqual((await client.discover()).capabilities, {
    tools: { listChanged: true },
    experimental: { x: {} },
  });
  assert.deepEqual((await client.listTools()).tools, []);
});

test('extensions are advertised under capabilities.extensions, on both sides', async (t) => {
  const server = testServer();
  server.tool({ name: 'seen' }, (_, ctx) => JSON.stringify(ctx.clientCapabilities));
  const client = connect(t, server);
  assert.equal((await client.callTool('seen')).content[0].text, '{}');
  for (const side of [server, client]) {
    assert.equal(side.hasExtension('com.example/audit'), false);
    assert.throws(() => side.addExtension('com.example/audit', true), /Expected an object/);
    const settings = { level: 2 };
    side.addExtension('com.example/audit', settings);
    settings.level = 3;
    assert.equal(side.hasExtension('com.example/audit'), true);
    for (const id of ['audit', '1a/b', 'a./b', 'a/b/c', 'a/-b'])
      assert.throws(() => side.addExtension(id), /not an extension id/);
  }
  const extensions = { 'com.example/audit': { level: 2 } };
  assert.deepEqual((await client.discover()).capabilities, { tools: { listChanged: true }, extensions });
  assert.deepEqual(JSON.parse((await client.callTool('seen')).content[0].text), { extensions });
});

test('versions, older clients and missing metadata get the errors of the spec', async (t) => {
  const { input, take } = await rawStdio(t, testServer());
  const ask = async (sent) => (input.write(`${JSON.stringify(sent)}\n`), (await take())[0].error);

  const future = await ask(
    message('server/discover', { _meta: { 'io.modelcontextprotocol/protocolVersion': '2030-01-01' } }),
  );
  assert.deepEqual(
    [future.code, future.data],
    [-32022, { supported: ['2026-07-28'], requested: '2030-01-01' }],
  );
  const older = await ask({
    jsonrpc: '2.0',
    id: 0,
    method: 'initialize',
    params: { protocolVersion: '2025-11-25' },
  });
  assert.match(older.message, /only MCP 2026-07-28.*mcpwright\/bridge/);
  assert.equal(older.data.requested, '2025-11-25');
  assert.equal((await ask({ jsonrpc: '2.0', id: 1, method: 'server/discover' })).code, -32602);
  const bare = await ask(
    message('server/discover', { _meta: { 'io.modelcontextprotocol/clientCapabilities': undefined } }),
  );
  assert.deepEqual([bare.code, /clientCapabilities/.test(bare.message)], [-32602, true]);
  for (const method of ['ping', 'initialize', 'logging/setLevel', '__proto__']) {
    input.write(line(method));
    assert.equal((await take())[0].error.code, -32601);
  }
});

test('bad options are refused by name', () => {
  assert.throws(() => testServer({ maxInFlight: NaN }), /maxInFlight/);
  assert.throws(() => testServer({ cache: { ttlMs: -1 } }), /ttlMs/);
  assert.throws(() => testServer({ version: undefined }), /version/);
  for (const stateKeys of [[], ['short'], [undefined], 'x'.repeat(40)])
    assert.throws(() => testServer({ stateKeys }), /stateKeys/);
});
