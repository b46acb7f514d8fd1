import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { InvalidParamsError, MetaKey } from 'mcpwright';
import { addApp, rendersApps } from 'mcpwright/apps';
import { httpTransport } from 'mcpwright/node';
import { ToolError } from 'mcpwright/server';
import { resumeTask, startTask, tasks } from 'mcpwright/tasks';
import { z } from 'zod';
import {
  aborted,
  collect,
  connect,
  gate,
  serve,
  testClient,
  testServer,
  textOf,
  until,
} from '../support/pair.js';
import { failureOf, names, SOURCES, user } from './support.js';

const Sure = z.object({ yes: z.boolean() });
const accept = () => ({ action: 'accept', content: { yes: true } });

function shop(options = {}) {
  const server = testServer({ name: 'shop', instructions: 'Prices are in cents.', ...options });
  const [input, output] = [z.object({ a: z.number(), b: z.number() }), z.object({ sum: z.number() })];
  server.tool({ name: 'add', title: 'Add', input, output, _meta: { team: 'x' } }, ({ a, b }) => ({
    sum: a + b,
  }));
  server.prompt(
    {
      name: 'greet',
      arguments: [{ name: 'who', required: true }],
      complete: { who: (start) => [`${start}da`] },
    },
    ({ who }) => `Hello, ${who}.`,
  );
  server.resource({ name: 'terms', uri: 'shop://terms' }, () => 'No refunds.');
  server.resource(
    { name: 'order', uriTemplate: 'shop://order/{id}', complete: { id: () => ['7'] } },
    ({ id }) => (id === '0' ? undefined : `Order ${id}`),
  );
  return server;
}

for (const [kind, sourceOf] of Object.entries(SOURCES)) {
  describe(`a mount of ${kind}`, () => {
    async function mounted(t, inner, { front: frontOptions, source, ...options } = {}) {
      const front = testServer({ name: 'front', ...frontOptions });
      const mount = front.mount(await sourceOf(t, inner, source), { prefix: 'shop' });
      return { front, mount, client: connect(t, front, options) };
    }

    test('lists and serves tools, prompts, resources, templates and completions', async (t) => {
      const inner = shop();
      const { front, client } = await mounted(t, inner);
      front.tool({ name: 'own' }, () => 'mine');
      const [direct] = await collect(connect(t, inner).tools());
      const page = await client.listTools();
      assert.deepEqual(page.tools[1], { ...direct, name: 'shop_add' });
      assert.deepEqual([page.tools[0].name, page.tools.length, page.nextCursor], ['own', 2, undefined]);
      assert.deepEqual(await names(client.prompts()), ['shop_greet']);
      assert.deepEqual(await names(client.resources(), 'uri'), ['shop://terms']);
      assert.deepEqual(await names(client.resourceTemplates(), 'uriTemplate'), ['shop://order/{id}']);

      const result = await client.callTool('shop_add', { a: 19, b: 23 });
      assert.deepEqual(result.structuredContent, { sum: 42 });
      assert.equal(result._meta[MetaKey.serverInfo].name, 'front');
      assert.equal(
        (await client.getPrompt('shop_greet', { who: 'Ada' })).messages[0].content.text,
        'Hello, Ada.',
      );
      assert.equal((await client.readResource('shop://terms')).contents[0].text, 'No refunds.');
      assert.equal((await client.readResource('shop://order/7')).contents[0].text, 'Order 7');
      const complete = async (ref, name) =>
        (await client.complete({ ref, argument: { name, value: 'A' } })).completion.values;
      assert.deepEqual(await complete({ type: 'ref/prompt', name: 'shop_greet' }, 'who'), ['Ada']);
      assert.deepEqual(await complete({ type: 'ref/resource', uri: 'shop://order/{id}' }, 'id'), ['7']);
      assert.deepEqual(front.errors, []);
    });

    test("the source's errors arrive as they were", async (t) => {
      const inner = shop();
      inner.tool({ name: 'refuse' }, () => Promise.reject(new ToolError('Out of stock.')));
      inner.tool({ name: 'picky' }, () => Promise.reject(new InvalidParamsError('No.', { field: 'x' })));
      inner.tool({ name: 'crash' }, () => Promise.reject(new Error('the password is hunter2')));
      const { front, client } = await mounted(t, inner);
      const direct = connect(t, inner);
      for (const [name, args] of [['refuse'], ['add', { a: 'x' }]]) {
        const [through, straight] = [
          await client.callTool(`shop_${name}`, args),
          await direct.callTool(name, args),
        ];
        assert.deepEqual([through.isError, through.content], [true, straight.content]);
      }
      for (const request of [
        (from, prefix) => from.callTool(`${prefix}picky`),
        (from, prefix) => from.callTool(`${prefix}missing`),
        (from, prefix) => from.getPrompt(`${prefix}greet`),
        (from, prefix) => from.getPrompt(`${prefix}missing`),
        (from) => from.readResource('shop://order/0'),
      ])
        assert.deepEqual(await failureOf(request(client, 'shop_')), await failureOf(request(direct, '')));
      const { message } = await failureOf(client.callTool('shop_crash'));
      assert.equal(message, `Internal error (reference ${inner.errors[0].reference}).`);
      assert.deepEqual(front.errors, []);
    });

    test('a source with only tools lacks the other features, and not their methods', async (t) => {
      const inner = testServer();
      inner.tool({ name: 'ping' }, () => 'pong');
      const { front, client } = await mounted(t, inner);
      assert.deepEqual([await names(client.prompts()), await names(client.resources())], [[], []]);
      front.mount(await sourceOf(t, testServer()), { prefix: 'empty' });
      assert.match((await failureOf(client.callTool('empty_x'))).message, /Unknown tool "empty_x"/);
      assert.match((await failureOf(client.getPrompt('shop_x'))).message, /Unknown prompt "shop_x"/);
      assert.match((await failureOf(client.readResource('a://b'))).message, /Resource not found/);
      const ref = { type: 'ref/prompt', name: 'shop_x' };
      assert.deepEqual(
        (await client.complete({ ref, argument: { name: 'a', value: '' } })).completion.values,
        [],
      );
      assert.deepEqual(front.errors, []);
    });

    test('progress, notifications, _meta and instructions pass', async (t) => {
      const inner = shop();
      inner.tool({ name: 'work' }, async (_, ctx) => {
        await ctx.progress({ progress: 1, total: 2, message: 'half' });
        await ctx.notify({ method: 'com.example/tick', params: { n: 1 } });
        return { content: [], _meta: { echo: ctx.meta['com.example/tag'] } };
      });
      const { client } = await mounted(t, inner, { front: { instructions: 'Be brief.' } });
      const heard = [];
      const result = await client.callTool(
        'shop_work',
        {},
        {
          meta: { 'com.example/tag': 'blue' },
          onProgress: ({ progress, total, message }) => heard.push([progress, total, message]),
          onNotification: ({ method, params }) => heard.push([method, params.n]),
        },
      );
      assert.deepEqual(heard, [
        [1, 2, 'half'],
        ['com.example/tick', 1],
      ]);
      assert.equal(result._meta.echo, 'blue');
      assert.equal(
        (await client.discover()).instructions,
        'Be brief.\n\nFor the tools and prompts whose names begin with "shop_":\nPrices are in cents.',
      );
    });

    test('cancellation reaches the handler', async (t) => {
      const inner = shop();
      const [started, stopped] = [gate(), gate()];
      inner.tool({ name: 'wait' }, async (_, ctx) => {
        started.open();
        await aborted(ctx.signal);
        stopped.open();
        ctx.signal.throwIfAborted();
      });
      const { front, client } = await mounted(t, inner);
      const controller = new AbortController();
      const call = failureOf(client.callTool('shop_wait', {}, { signal: controller.signal }));
      await started.opened;
      controller.abort();
      await stopped.opened;
      assert.equal((await call).code, 'aborted');
      await client.listTools();
      assert.deepEqual([front.errors, inner.errors], [[], []]);
    });

    for (const replay of [false, true]) {
      test(`questions pass, ${replay ? 'under replay' : 'while the handler waits'}`, async (t) => {
        const inner = shop({ replay });
        let starts = 0;
        const askTwice = async (_, ctx) => {
          starts++;
          const first = await ctx.ask('first', { message: 'Sure?', schema: Sure });
          const second = await ctx.ask('second', { message: 'Really?', schema: Sure });
          return `${first.content.yes} ${second.content.yes}`;
        };
        inner.tool({ name: 'refund' }, askTwice);
        inner.prompt({ name: 'refund' }, askTwice);
        inner.resource({ name: 'refund', uri: 'shop://refund' }, askTwice);
        const asked = [];
        const onElicit = ({ message }) => (asked.push(message), accept());
        const { client } = await mounted(t, inner, { onElicit });
        assert.equal(textOf(await client.callTool('shop_refund')), 'true true');
        assert.deepEqual([asked, starts], [['Sure?', 'Really?'], replay ? 3 : 1]);
        assert.equal((await client.getPrompt('shop_refund')).messages[0].content.text, 'true true');
        assert.equal((await client.readResource('shop://refund')).contents[0].text, 'true true');
      });
    }

    test('a caller that cannot answer is told so, whatever the client of the mount could', async (t) => {
      const inner = shop();
      inner.tool({ name: 'refund' }, (_, ctx) => ctx.ask('sure', { message: 'Sure?', schema: Sure }));
      const { client } = await mounted(t, inner, { source: { onElicit: assert.fail } });
      assert.equal((await failureOf(client.callTool('shop_refund'))).code, -32021);
    });

    test("one caller's question cannot be answered by another", async (t) => {
      const inner = shop();
      inner.tool(
        { name: 'refund' },
        async (_, ctx) => (await ctx.ask('sure', { message: 'Sure?', schema: Sure })).action,
      );
      const { front, client: ann } = await mounted(t, inner, { auth: user('ann') });
      const { requestState } = await ann.callTool('shop_refund', {}, { manual: true });
      const round = { requestState, inputResponses: { sure: accept() } };
      const stolen = await failureOf(
        connect(t, front, { auth: user('bob') }).callTool('shop_refund', {}, round),
      );
      assert.match(stolen.message, /belongs to another caller/);
      assert.equal(textOf(await ann.callTool('shop_refund', {}, round)), 'accept');
    });

    for (const holder of ['front', 'source']) {
      test(`tasks pass, where the ${holder} has the extension`, async (t) => {
        const inner = shop({ extensions: [tasks({ pollIntervalMs: 1 })] });
        const [started, stopped] = [gate(), gate()];
        inner.tool({ name: 'export', task: 'required' }, async (_, ctx) => {
          return (await ctx.ask('sure', { message: 'Sure?', schema: Sure })).action;
        });
        inner.tool(
          { name: 'endless', task: 'optional' },
          (_, ctx) => (started.open(), aborted(ctx.signal).then(stopped.open)),
        );
        const options = { extensions: [tasks()], onElicit: accept, auth: user('ann') };
        const { front, client } = await mounted(t, inner, {
          ...options,
          [holder]: { extensions: [tasks()] },
        });
        assert.ok((await client.discover()).capabilities.extensions['io.modelcontextprotocol/tasks']);
        assert.equal(textOf(await client.callTool('shop_export')), 'accept');

        const { task } = await startTask(client, 'shop_endless', {});
        const statuses = [];
        const onNotification = ({ params }) => statuses.push([params.taskId, params.status]);
        const { accepted } = await client.listen({ taskIds: [task.taskId] }, { onNotification });
        assert.deepEqual(accepted.taskIds, [task.taskId]);

        const bob = connect(t, front, { ...options, auth: user('bob') });
        const unknown = await failureOf(resumeTask(bob, 'shop/unknown').get());
        assert.deepEqual(await failureOf(resumeTask(bob, task.taskId).get()), unknown);
        assert.deepEqual(await failureOf(resumeTask(bob, task.taskId).cancel()), unknown);
        assert.deepEqual((await bob.listen({ taskIds: [task.taskId] })).accepted.taskIds ?? [], []);

        assert.deepEqual([(await task.get()).taskId, (await task.get()).status], [task.taskId, 'working']);
        await started.opened;
        await task.cancel();
        await stopped.opened;
        await until(() => statuses.length > 0);
        assert.deepEqual(statuses.at(-1), [task.taskId, 'cancelled']);
        assert.deepEqual(front.errors, []);
      });
    }

    test("the front's own tasks go on beside the source's", async (t) => {
      const inner = shop({ extensions: [tasks({ pollIntervalMs: 1 })] });
      inner.tool({ name: 'export', task: 'required' }, () => 'theirs');
      const { front, client } = await mounted(t, inner, {
        source: { extensions: [tasks()] },
        extensions: [tasks()],
      });
      front.extend(tasks({ pollIntervalMs: 1 }));
      front.tool({ name: 'export', task: 'required' }, () => 'ours');
      const results = await Promise.all([client.callTool('export'), client.callTool('shop_export')]);
      assert.deepEqual(results.map(textOf), ['ours', 'theirs']);
    });

    test('list changes and resource updates pass, until the mount is removed', async (t) => {
      const inner = shop();
      const { client, mount } = await mounted(t, inner);
      const heard = [];
      const tell = (what) => heard.push(what);
      await client.listen(
        { toolsListChanged: true, resourceSubscriptions: ['shop://order/7'] },
        { onListChanged: tell, onResourceUpdated: tell },
      );
      inner.tool({ name: 'new' }, () => 'new');
      await until(() => heard.length === 1);
      await inner.resourceUpdated('shop://terms');
      await inner.resourceUpdated('shop://order/7');
      await until(() => heard.length === 2);
      assert.equal(textOf(await client.callTool('shop_new')), 'new');

      mount.remove();
      await until(() => heard.length === 3);
      inner.tool({ name: 'later' }, () => '');
      assert.deepEqual(await names(client.tools()), []);
      assert.match((await failureOf(client.callTool('shop_new'))).message, /Unknown tool "shop_new"/);
      assert.deepEqual(heard, ['tools', 'shop://order/7', 'tools']);
    });

    test('a stream that is already open hears of a later mount, and of its changes', async (t) => {
      const [front, inner] = [testServer({ capabilities: { tools: {} } }), shop()];
      const client = connect(t, front);
      let changes = 0;
      await client.listen({ toolsListChanged: true }, { onListChanged: () => changes++ });
      front.mount(await sourceOf(t, inner), { prefix: 'shop' });
      await until(() => changes > 0);
      await client.callTool('shop_add', { a: 1, b: 2 });
      const before = changes;
      await until(() => (inner.listChanged('tools'), changes > before + 1));
    });

    test("an app's link leads to its page, and the source learns that the host renders apps", async (t) => {
      const inner = shop();
      addApp(inner, { name: 'chart', uri: 'ui://shop/chart' }, '<!doctype html><p>chart');
      inner.tool(
        { name: 'chart', visible: rendersApps, _meta: { ui: { resourceUri: 'ui://shop/chart' } } },
        () => 'drawn',
      );
      const ui = { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/html;profile=mcp-app'] } };
      const { front, client } = await mounted(t, inner, { capabilities: { extensions: ui } });
      assert.deepEqual(await names(connect(t, front).tools()), ['shop_add']);
      const { _meta } = await client.getTool('shop_chart');
      assert.match((await client.readResource(_meta.ui.resourceUri)).contents[0].text, /<p>chart/);
      assert.equal(textOf(await client.callTool('shop_chart')), 'drawn');
      assert.ok((await client.discover()).capabilities.extensions['io.modelcontextprotocol/ui']);
    });

    test("a tool's mirrored header must agree with its argument", async (t) => {
      const inner = testServer();
      const input = { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } };
      inner.tool({ name: 'query', input }, ({ region }) => region);
      const { front } = await mounted(t, inner);
      const url = await serve(t, front);
      assert.equal(
        textOf(await testClient(t, httpTransport(url)).callTool('shop_query', { region: 'eu' })),
        'eu',
      );
      const response = await post(url, 'shop_query', '{"region":"eu"}', { 'mcp-param-region': 'us' });
      assert.deepEqual([response.status, (await response.json()).error.code], [400, -32020]);
    });

    test('a number too large to read is refused, and never sent on rounded', async (t) => {
      const { front } = await mounted(t, shop());
      const response = await post(await serve(t, front), 'shop_add', '{"a":12345678901234567891,"b":1}');
      assert.match(textOf((await response.json()).result), /a: is too large to be read exactly/);
    });

    test('long lists go out in pages, with something of every source on the first', async (t) => {
      const front = testServer({ pageSize: 2 });
      const expected = [];
      for (const name of ['a', 'b', 'c']) front.tool({ name }, () => '', expected.push(name));
      for (const [prefix, count] of [
        ['x', 5],
        ['y', 1],
      ]) {
        const inner = testServer({ pageSize: 2 });
        for (let n = 0; n < count; n++)
          inner.tool({ name: `t${n}` }, () => '', expected.push(`${prefix}_t${n}`));
        front.mount(await sourceOf(t, inner), { prefix });
      }
      const client = connect(t, front);
      assert.deepEqual((await names(client.tools())).sort(), expected);
      const second = await client.listTools({ cursor: (await client.listTools()).nextCursor });
      assert.deepEqual(await names(second.tools), ['c', 'x_t0', 'x_t1', 'y_t0']);
      for (const cursor of ['m:', 'm:[1]', 'm:[1,{"x":7}]', 'm:[1,{"x":"bad"}]'])
        assert.match((await failureOf(client.listTools({ cursor }))).message, /cursor is not one/);
    });
  });
}

function post(url, name, args, headers) {
  const meta = JSON.stringify({ [MetaKey.protocolVersion]: '2026-07-28', [MetaKey.clientCapabilities]: {} });
  return fetch(url, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'mcp-protocol-version': '2026-07-28',
      'mcp-method': 'tools/call',
      'mcp-name': name,
      ...headers,
    },
    body: `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${args},"_meta":${meta}}}`,
  });
}
