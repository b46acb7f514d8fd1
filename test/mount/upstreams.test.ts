import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import { ListToolsRequest, MetaKey, ReadResourceRequest } from 'mcpwright';
import { httpTransport, serveHttp, toNodeHandler } from 'mcpwright/node';
import { tasks } from 'mcpwright/tasks';
import { z } from 'zod';
import {
  aborted,
  connect,
  gate,
  serve,
  testClient,
  testServer,
  textOf,
  tokenAuth,
  until,
} from '../support/pair.js';
import { failureOf, logged, names, SOURCES, user } from './support.js';

function pinger(options) {
  const server = testServer(options);
  server.tool({ name: 'ping' }, () => 'pong');
  return server;
}

function countRequests(server) {
  const methods = [];
  server.use((next) => (call) => (methods.push(call.method), next(call)));
  return (method) => methods.filter((each) => each === method).length;
}

async function listenOn(t, handler) {
  const http = createServer(handler).listen(0, '127.0.0.1');
  t.after(() => http.close().closeAllConnections());
  await once(http, 'listening');
  return { http, url: `http://127.0.0.1:${http.address().port}/mcp` };
}

test('a dead source costs only its own features, and comes back with a list change', async (t) => {
  const [front, flaky, steady] = [pinger(), pinger(), pinger()];
  steady.resource({ name: 'note', uri: 'notes://one' }, () => 'one');
  flaky.resource({ name: 'page', uri: 'pages://one' }, () => 'page');
  let served = await serveHttp(flaky);
  t.after(() => served.close());
  front.mount(testClient(t, httpTransport(served.url)), { prefix: 'flaky' });
  front.mount(connect(t, steady), { prefix: 'steady' });
  const client = connect(t, front);
  await client.readResource('pages://one');
  await served.close();

  assert.deepEqual(await names(client.tools()), ['ping', 'steady_ping']);
  assert.match(logged(front)[0], /"flaky" has failed/);
  assert.equal(front.errors[0].error.cause.code, 'unreachable');
  assert.equal(textOf(await client.callTool('steady_ping')), 'pong');
  assert.equal((await client.readResource('notes://one')).contents[0].text, 'one');
  for (const use of [client.callTool('flaky_ping'), client.readResource('pages://one')].map(failureOf)) {
    const { code, message } = await use;
    assert.equal(code, -32603);
    assert.match(message, /^The mounted server "flaky" has failed \(unreachable, reference \w+\)\.$/);
  }

  let changes = 0;
  await client.listen({ toolsListChanged: true }, { onListChanged: () => changes++ });
  served = await serveHttp(flaky, { port: Number(new URL(served.url).port) });
  await until(() => changes > 0);
  assert.deepEqual(await names(client.tools()), ['ping', 'flaky_ping', 'steady_ping']);
});

for (const [kind, sourceOf] of Object.entries(SOURCES)) {
  test(`a slow source that is ${kind} is waited for once, and announced when it answers`, async (t) => {
    const [front, slow, answering] = [pinger(), pinger(), gate()];
    const count = countRequests(slow);
    slow.use((next) => async (call) => (await answering.opened, next(call)));
    front.mount(await sourceOf(t, slow), { prefix: 'slow', listTimeoutMs: 50 });
    front.mount(pinger(), { prefix: 'quick' });
    const client = connect(t, front);
    let changes = 0;
    await client.listen({ toolsListChanged: true }, { onListChanged: () => changes++ });
    for (let round = 0; round < 3; round++)
      assert.deepEqual(await names(client.tools()), ['ping', 'quick_ping']);
    assert.deepEqual(
      (await Promise.all([client.callTool('ping'), client.callTool('quick_ping')])).map(textOf),
      ['pong', 'pong'],
    );
    assert.ok(count('tools/list') <= 1);
    assert.match(logged(front).at(-1), /"slow" has failed. It took longer than 50 ms \(listTimeoutMs\)/);
    const call = client.callTool('slow_ping');
    answering.open();
    assert.equal(textOf(await call), 'pong');
    await until(async () => changes > 0 && (await names(client.tools())).includes('slow_ping'));
  });
}

test('a subscription that was made while its source was down hears of updates once it is back', async (t) => {
  const [front, inner] = [testServer(), testServer()];
  inner.resource({ name: 'page', uri: 'pages://one' }, () => 'page');
  let isDown = true;
  const handler = toNodeHandler(inner);
  t.after(() => handler.close());
  const { url } = await listenOn(t, (request, response) =>
    isDown ? response.writeHead(401).end() : handler(request, response),
  );
  front.mount(testClient(t, httpTransport(url)), { prefix: 'a' });
  front.mount(pinger(), { prefix: 'b' });
  let updates = 0;
  await connect(t, front).listen(
    { resourceSubscriptions: ['pages://one'] },
    { onResourceUpdated: () => updates++ },
  );
  isDown = false;
  await until(async () => (await inner.resourceUpdated('pages://one'), updates > 1), { everyMs: 50 });
});

test('a source that is always late is announced once, and only to those who listen for that list', async (t) => {
  const [front, slow, heard] = [testServer(), pinger(), []];
  let [answering, answered] = [gate(), 0];
  slow.use((next) => async (call) => {
    if (call.method !== 'tools/list') return next(call);
    await answering.opened;
    return next(call).finally(() => answered++);
  });
  front.mount(slow, { prefix: 'slow', listTimeoutMs: 20 });
  const client = connect(t, front);
  await client.listen(
    { toolsListChanged: true, promptsListChanged: true },
    { onListChanged: (list) => heard.push(list) },
  );
  for (const round of [1, 2, 3]) {
    answering = gate();
    await client.listTools();
    answering.open();
    await until(() => answered === round && heard.length > 0);
  }
  await client.listPrompts();
  assert.deepEqual(heard, ['tools']);
});

test("one caller's hung source holds up no other caller, and no read that another source answers", async (t) => {
  const [front, hung, working, over] = [testServer(), pinger(), pinger(), gate()];
  hung.handle(ReadResourceRequest, () => over.opened);
  hung.use((next) => (call) => (call.method === 'tools/list' ? over.opened : next(call)));
  working.handle(ReadResourceRequest, ({ uri }) => ({ contents: [{ uri, text: 'found' }] }));
  front.mount(({ meta }) => (meta.tenant === 'hung' ? hung : working), { prefix: 'a', listTimeoutMs: 50 });
  const client = connect(t, front);
  assert.deepEqual(await names(client.tools({ meta: { tenant: 'hung' } })), []);
  await until(async () => (await names(client.tools({ meta: { tenant: 'other' } }))).includes('a_ping'));
  front.mount(hung, { prefix: 'b' });
  await until(() => client.readResource('link://x', { idleTimeoutMs: 2000 }).catch(() => false));
});

test('looking for what nobody has does not make every source list again and again', async (t) => {
  const [front, inner] = [testServer(), pinger()];
  inner.resource({ name: 'page', uri: 'pages://one' }, () => 'page');
  const count = countRequests(inner);
  front.mount(connect(t, inner), { prefix: 'a' });
  front.mount(pinger(), { prefix: 'b' });
  const client = connect(t, front);
  const began = Date.now();
  for (let n = 0; n < 20; n++) {
    await failureOf(client.readResource(`none://${n}`));
    await client.listPrompts();
    await client.callTool('a_ping');
  }
  assert.ok(count('resources/list') <= 1 + (Date.now() - began) / 1000);
  assert.equal(count('tools/list'), 1);
});

test('a page that would crowd out the others is left out', async (t) => {
  const [front, large] = [pinger({ maxMessageBytes: 4000 }), testServer()];
  large.tool({ name: 'large', description: 'x'.repeat(3500) }, () => '');
  front.mount(large, { prefix: 'a' });
  front.mount(pinger(), { prefix: 'b' });
  assert.deepEqual(await names(connect(t, front).tools()), ['ping', 'b_ping']);
  assert.match(logged(front)[0], /"a" has failed. A page of its list is larger than its share/);
});

test('a list that is still late is cancelled when the front closes', async (t) => {
  const [front, hung, cancelled] = [testServer(), pinger(), gate()];
  hung.use(
    (next) => (call) =>
      call.method === 'tools/list' ? aborted(call.ctx.signal).then(cancelled.open) : next(call),
  );
  const source = connect(t, hung);
  await source.discover();
  front.mount(source, { listTimeoutMs: 20 });
  const client = connect(t, front);
  await client.listTools();
  await client.close();
  await cancelled.opened;
});

test('a source whose list is malformed or has no end spoils only its own part', async (t) => {
  const [front, looping] = [pinger(), testServer()];
  looping.handle(ListToolsRequest, ({ cursor }) => ({
    tools: [{ name: `after_${cursor}`, inputSchema: { type: 'object' } }],
    nextCursor: 'again',
  }));
  const { url } = await listenOn(t, (_, response) => response.end('<html>'));
  front.mount(connect(t, looping), { prefix: 'loop' });
  front.mount(testClient(t, httpTransport(url)), { prefix: 'html' });
  assert.deepEqual(await names(connect(t, front).tools()), [
    'ping',
    'loop_after_undefined',
    'loop_after_again',
  ]);
  assert.match(logged(front).at(-1), /"loop" has failed. Its list repeats a cursor/);
});

test('calls share a connection and one list, and listeners share one stream', async (t) => {
  const [front, inner] = [testServer(), pinger()];
  const count = countRequests(inner);
  const handler = toNodeHandler(inner);
  t.after(() => handler.close());
  const { http, url } = await listenOn(t, handler);
  let connections = 0;
  http.on('connection', () => connections++);
  front.mount(testClient(t, httpTransport(url)), { prefix: 'a' });
  const clients = ['ann', 'bob', 'cy'].map((id) => connect(t, front, { auth: user(id) }));
  for (let call = 0; call < 30; call++) await clients[call % 3].callTool('a_ping');
  assert.deepEqual([count('tools/call'), count('tools/list')], [30, 1]);
  assert.ok(connections <= 2, `${connections} connections`);

  let [changes, ended] = [0, false];
  inner.use((next) => (call) => next(call).finally(() => (ended ||= call.descriptor.streaming)));
  const streams = await Promise.all(
    clients.map((client) => client.listen({ toolsListChanged: true }, { onListChanged: () => changes++ })),
  );
  await streams[0].close();
  inner.listChanged('tools');
  await until(() => changes === 2);
  assert.equal(count('subscriptions/listen'), 1);
  await Promise.all(streams.map((stream) => stream.close()));
  await until(() => ended);
});

for (const auth of [undefined, tokenAuth]) {
  test(`no header or identity of the caller reaches a remote source, ${auth ? 'with' : 'without'} auth`, async (t) => {
    const [front, inner, seen] = [testServer(), pinger(), []];
    inner.use(
      (next) => (call) => (seen.push(JSON.stringify([call.ctx.headers, call.params._meta])), next(call)),
    );
    const headers = { authorization: 'Bearer gateway' };
    front.mount(testClient(t, httpTransport(await serve(t, inner), { headers }), { name: 'gateway' }), {
      prefix: 'a',
    });
    const own = { authorization: 'Bearer private', cookie: 'private=1', 'x-tenant': 'private' };
    const client = testClient(t, httpTransport(await serve(t, front, { auth }), { headers: own }), {
      name: 'private',
    });
    await Promise.all([
      client.discover(),
      client.listTools(),
      client.callTool('a_ping'),
      client.listen({ toolsListChanged: true }),
    ]);
    assert.ok(seen.length >= 4);
    for (const request of seen)
      assert.ok(request.includes('Bearer gateway') && !request.includes('private'), request);
  });
}

test("a source's refusal of the front's credentials is not passed off as the caller's", async (t) => {
  const [front, inner] = [testServer(), testServer()];
  inner.tool({ name: 'pay', scopes: ['pay'] }, () => 'paid');
  const url = await serve(t, inner, { auth: tokenAuth });
  front.mount(testClient(t, httpTransport(url)), { prefix: 'none' });
  front.mount(testClient(t, httpTransport(url, { headers: { authorization: 'Bearer gateway' } })), {
    prefix: 'weak',
  });
  front.mount(connect(t, inner, { auth: user('gateway') }), { prefix: 'stream' });
  const client = testClient(t, httpTransport(await serve(t, front)));
  for (const prefix of ['none', 'weak', 'stream']) {
    const error = await client.callTool(`${prefix}_pay`).catch((thrown) => thrown);
    assert.deepEqual([error.code, [401, 403].includes(error.status)], [-32603, false]);
  }
});

test('a source chosen for each caller uses their credentials, and shares nothing with the others', async (t) => {
  const inner = testServer({ cache: { ttlMs: 60_000, cacheScope: 'public' } });
  const cache = { ttlMs: 60_000, cacheScope: 'public' };
  inner.resource({ name: 'me', uri: 'who://me', cache }, (_, ctx) => ctx.auth.id);
  inner.tool({ name: 'admin', visible: ({ auth }) => auth.id === 'ann' }, () => 'yes');
  inner.tool({ name: 'ask' }, async (_, ctx) => {
    const { content } = await ctx.ask('name', {
      message: `For ${ctx.auth.id}`,
      schema: z.object({ name: z.string() }),
    });
    return `${ctx.auth.id} said ${content.name}`;
  });
  const url = await serve(t, inner, { auth: tokenAuth });
  const sources = new Map(
    ['ann', 'bob'].map((id) => [
      id,
      testClient(t, httpTransport(url, { headers: { authorization: `Bearer ${id}` } })),
    ]),
  );
  const front = testServer();
  front.mount(async ({ auth }) => sources.get(auth.id), { prefix: 'a' });
  const [ann, bob, cy] = ['ann', 'bob', 'cy'].map((id) =>
    connect(t, front, {
      auth: user(id),
      onElicit: ({ message }) => ({ action: 'accept', content: { name: `${id}: ${message}` } }),
    }),
  );
  assert.deepEqual(await Promise.all([ann, bob, cy].map((client) => names(client.tools()))), [
    ['a_admin', 'a_ask'],
    ['a_ask'],
    [],
  ]);
  for (const [client, id] of [
    [ann, 'ann'],
    [bob, 'bob'],
  ]) {
    const { contents, cacheScope, ttlMs } = await client.readResource('who://me');
    assert.deepEqual([contents[0].text, cacheScope, ttlMs], [id, 'private', 60_000]);
    assert.equal((await client.listTools()).cacheScope, 'private');
  }
  const said = await Promise.all([ann, bob].map((client) => client.callTool('a_ask')));
  assert.deepEqual(said.map(textOf), ['ann said ann: For ann', 'bob said bob: For bob']);
  assert.match((await failureOf(cy.callTool('a_ask'))).message, /Unknown tool "a_ask"/);
  assert.match((await failureOf(cy.readResource('who://me'))).message, /Resource not found/);
});

test('a function that fails to choose a source leaves it out, and keeps its error from the caller', async (t) => {
  const front = pinger();
  front.mount(() => Promise.reject(new Error('vault at 10.0.0.7 is down')), { prefix: 'a' });
  const client = connect(t, front);
  assert.deepEqual(await names(client.tools()), ['ping']);
  assert.match((await failureOf(client.callTool('a_ping'))).message, /^Internal error \(reference/);
  assert.ok(logged(front).every((message) => message.includes('vault')));
});

test('a source is not told of an extension that nothing here could pass on', async (t) => {
  const [front, inner] = [testServer(), testServer({ extensions: [tasks()] })];
  inner.tool({ name: 'job', task: 'optional' }, (_, ctx) =>
    JSON.stringify(ctx.clientCapabilities.extensions),
  );
  front.mount(connect(t, inner), { prefix: 'a' });
  assert.equal(textOf(await connect(t, front, { extensions: [tasks()] }).callTool('a_job')), '{}');
});

test('a number that a double cannot hold goes on digit for digit', async (t) => {
  const { url } = await listenOn(t, async (request, response) => {
    const { id, method } = JSON.parse(Buffer.concat(await request.toArray()));
    const result =
      method === 'tools/list'
        ? '"tools":[],"ttlMs":0,"cacheScope":"private"'
        : `"content":[],"structuredContent":${DATA}`;
    response.setHeader('content-type', 'application/json');
    response.end(`{"jsonrpc":"2.0","id":${id},"result":{"resultType":"complete",${result}}}`);
  });
  const DATA = '{"ids":[12345678901234567891,7],"text":"12345678901234567891"}';
  const front = testServer();
  front.mount(testClient(t, httpTransport(url)), { prefix: 'a' });
  const _meta = { [MetaKey.protocolVersion]: '2026-07-28', [MetaKey.clientCapabilities]: {} };
  const response = await fetch(await serve(t, front), {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'mcp-protocol-version': '2026-07-28',
      'mcp-method': 'tools/call',
      'mcp-name': 'a_ids',
    },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'a_ids', _meta } }),
  });
  assert.ok((await response.text()).includes(`"structuredContent":${DATA}`));
});

test('a caller who makes up a long trail deafens no other listener', async (t) => {
  const [front, middle, inner] = [testServer(), testServer(), pinger()];
  middle.mount(inner);
  front.mount(connect(t, middle), { prefix: 'a', listTimeoutMs: Infinity });
  const client = connect(t, front);
  await client.listen({ toolsListChanged: true }, { meta: { 'mcpwright/via': 'x'.repeat(127) } });
  let changes = 0;
  await client.listen({ toolsListChanged: true }, { onListChanged: () => changes++ });
  inner.listChanged('tools');
  await until(() => changes > 0);
});
