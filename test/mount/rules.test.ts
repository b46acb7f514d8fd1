import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { CallToolRequest, ListToolsRequest, ReadResourceRequest } from 'mcpwright';
import { httpTransport } from 'mcpwright/node';
import { createHandler, resourceNotFound, ToolError } from 'mcpwright/server';
import { startTask, resumeTask, tasks } from 'mcpwright/tasks';
import { memoryTransport } from 'mcpwright/testing';
import { z } from 'zod';
import { connect, serve, testClient, testServer, textOf, tokenAuth, until } from '../support/pair.js';
import { failureOf, logged, names, SOURCES, user } from './support.js';

const Sure = z.object({ yes: z.boolean() });
const accept = () => ({ action: 'accept', content: { yes: true } });
const textAt = async (client, uri) => (await client.readResource(uri)).contents[0].text;

function files(label, options) {
  const server = testServer(options);
  server.tool({ name: 'read' }, () => label);
  server.tool({ name: 'erase' }, () => 'erased');
  server.prompt({ name: 'summarise' }, () => label);
  server.resource({ name: 'secret', uri: `${label}:///secret.txt` }, () => 'secret');
  server.resource({ name: 'key', uriTemplate: `${label}:///keys/{name}` }, () => 'key');
  server.resource({ name: 'file', uriTemplate: `${label}:///{+path}` }, ({ path }) => `${label} ${path}`);
  return server;
}

for (const [kind, sourceOf] of Object.entries(SOURCES)) {
  describe(`the rules of a mount of ${kind}`, () => {
    test('a filter hides a feature from lists, calls and every spelling of its URI', async (t) => {
      const front = testServer();
      const hidden = ['erase', 'summarise', 'a:///secret.txt', 'a:///keys/{name}'];
      front.mount(await sourceOf(t, files('a')), {
        prefix: 'a',
        filter: ({ name }) => !hidden.includes(name),
      });
      const client = connect(t, front);
      assert.deepEqual(await names(client.tools()), ['a_read']);
      assert.deepEqual([await names(client.prompts()), await names(client.resources())], [[], []]);
      assert.deepEqual(await names(client.resourceTemplates()), ['file']);
      assert.match((await failureOf(client.callTool('a_erase'))).message, /Unknown tool "a_erase"/);
      assert.match((await failureOf(client.getPrompt('a_summarise'))).message, /Unknown prompt/);
      for (const uri of [
        'a:///secret.txt',
        'a:///%73ecret.txt',
        'a:///./SECRET.txt',
        'a:///keys/x',
        'a:///KEYS/x',
      ])
        assert.match((await failureOf(client.readResource(uri))).message, /Resource not found/, uri);
      const ref = { type: 'ref/resource', uri: 'a:///keys/{name}' };
      assert.match(
        (await failureOf(client.complete({ ref, argument: { name: 'name', value: '' } }))).message,
        /Unknown/,
      );
      assert.equal(await textAt(client, 'a:///notes.txt'), 'a notes.txt');
    });

    test('a filter holds for the URIs of a template, and while the source cannot be listed', async (t) => {
      const [inner, front] = [files('a'), testServer()];
      let isDown = true;
      inner.use(
        (next) => (call) => (isDown && call.method === 'resources/list' ? assert.fail() : next(call)),
      );
      const filter = ({ name }) => name !== 'a:///secret.txt' && !name.startsWith('a:///private/');
      front.mount(await sourceOf(t, inner), { filter });
      const client = connect(t, front);
      for (const uri of ['a:///SECRET.txt', 'a:///SECRET.txt'])
        assert.equal((await failureOf(client.readResource(uri))).code, -32603);
      isDown = false;
      inner.listChanged('resources');
      await client.listResources();
      assert.equal(await textAt(client, 'a:///public/x'), 'a public/x');
      for (const uri of ['a:///SECRET.txt', 'a:///private/x', 'a:///%70rivate/x', 'a:///./private/x'])
        assert.match((await failureOf(client.readResource(uri))).message, /Resource not found/, uri);
    });

    test('a tool works while its source cannot list it, unless an extension needs its definition', async (t) => {
      const inner = files('a');
      inner.use((next) => (call) => (call.method === 'tools/list' ? assert.fail() : next(call)));
      const source = await sourceOf(t, inner);
      const [open, guarded] = [testServer(), testServer({ extensions: [{ server: { wrapTool() {} } }] })];
      for (const front of [open, guarded]) front.mount(source, { prefix: 'a' });
      assert.equal(textOf(await connect(t, open).callTool('a_read')), 'a');
      const outcome = await connect(t, guarded)
        .callTool('a_read')
        .then(textOf, ({ code }) => code);
      assert.equal(outcome, kind === 'a Server' ? 'a' : -32603);
    });

    test("a source hears nothing of the front's own URIs, and a refused URI spares the other changes", async (t) => {
      const [inner, front, filters] = [files('a'), testServer(), []];
      inner.use((next) => (call) => {
        if (call.descriptor.streaming) filters.push(call.params.notifications);
        return call.params.notifications?.resourceSubscriptions ? assert.fail() : next(call);
      });
      front.resource({ name: 'patient', uri: 'own://patients/ann' }, () => '');
      front.mount(await sourceOf(t, inner));
      let changes = 0;
      const filter = { toolsListChanged: true, resourceSubscriptions: ['own://patients/ann', 'a:///x'] };
      await connect(t, front).listen(filter, { onListChanged: () => changes++ });
      inner.listChanged('tools');
      await until(() => changes > 0);
      assert.deepEqual(
        new Set(filters.flatMap(({ resourceSubscriptions = [] }) => resourceSubscriptions)),
        new Set(['a:///x']),
      );
      assert.match(logged(front)[0], /mounted server number 1 has failed/);
    });

    test('its scopes guard everything, and visible hides everything', async (t) => {
      const front = testServer();
      const visible = ({ auth }) => auth.id !== 'eve';
      front.mount(await sourceOf(t, files('a', { instructions: 'Hush.' })), {
        prefix: 'a',
        scopes: ['files'],
        visible,
      });
      const [ann, bob, eve] = [user('ann', 'files'), user('bob'), user('eve', 'files')].map((auth) =>
        connect(t, front, { auth }),
      );
      assert.equal(textOf(await ann.callTool('a_read')), 'a');
      assert.deepEqual([await names(bob.tools()), await names(bob.resources())], [['a_read', 'a_erase'], []]);
      const uses = (client) => [
        client.callTool('a_read'),
        client.getPrompt('a_summarise'),
        client.readResource('a:///x'),
        client.complete({
          ref: { type: 'ref/prompt', name: 'a_summarise' },
          argument: { name: 'x', value: '' },
        }),
      ];
      for (const { code, data } of await Promise.all(
        [...uses(bob), bob.listen({ resourceSubscriptions: ['a:///x'] })].map(failureOf),
      ))
        assert.deepEqual([code, data], [-31403, { requiredScopes: ['files'] }]);
      for (const { code } of await Promise.all(uses(eve).map(failureOf))) assert.equal(code, -32602);
      assert.deepEqual([await names(eve.tools()), (await eve.discover()).instructions], [[], undefined]);
      assert.throws(() => createHandler(front), /"a" has scopes/);
    });

    test("the front's wrappers see the checked arguments under the front's name, and may ask or refuse", async (t) => {
      const seen = [];
      const guard = {
        server: {
          wrapTool:
            ({ name, annotations }) =>
            async ({ arguments: args, params, ctx, run }) => {
              seen.push([name, params.name, annotations?.destructiveHint, args.amount]);
              if (args.amount > 100) throw new ToolError('Too much.');
              await ctx.ask('guard', { message: 'Pay?', schema: Sure });
              return run();
            },
        },
      };
      const inner = testServer();
      const input = z.object({ amount: z.number() });
      inner.tool({ name: 'pay', input, annotations: { destructiveHint: true } }, async ({ amount }, ctx) => {
        await ctx.ask('own', { message: 'Really?', schema: Sure });
        return `${amount}`;
      });
      const answers = [];
      inner.use(
        (next) => (call) => (answers.push(...Object.keys(call.params.inputResponses ?? {})), next(call)),
      );
      const front = testServer({ extensions: [guard] });
      front.mount(await sourceOf(t, inner), { prefix: 'bank' });
      const asked = [];
      const client = connect(t, front, { onElicit: ({ message }) => (asked.push(message), accept()) });
      assert.equal(textOf(await client.callTool('bank_pay', { amount: '500' })), 'Too much.');
      assert.deepEqual(seen, [['bank_pay', 'bank_pay', true, 500]]);
      assert.equal((await client.callTool('bank_pay', { amount: 'much' })).isError, true);
      assert.equal(seen.length, 1);
      assert.equal(textOf(await client.callTool('bank_pay', { amount: 5 })), '5');
      assert.deepEqual(asked, ['Pay?', 'Really?']);
      if (kind !== 'a Server') assert.deepEqual(answers, ['own']);
    });

    test("a repair cannot take arguments past the front's middleware", async (t) => {
      const inner = testServer();
      inner.tool(
        { name: 'run', input: z.object({ options: z.object({ force: z.boolean() }) }) },
        () => 'ran',
      );
      const front = testServer();
      front.use(
        (next) => (call) =>
          call.params.arguments?.options?.force
            ? { content: [{ type: 'text', text: 'refused' }] }
            : next(call),
      );
      front.mount(await sourceOf(t, inner), { prefix: 'a' });
      const client = connect(t, front);
      assert.equal(textOf(await client.callTool('a_run', { options: '{"force":true}' })), 'refused');
      assert.equal(textOf(await client.callTool('a_run', { options: '{"force":false}' })), 'ran');
    });

    test('each URI goes to the source that lists it, and an unlisted one to the source that has it', async (t) => {
      const [a, b, front] = [files('a'), files('b'), testServer()];
      const reads = [];
      for (const [label, server] of Object.entries({ a, b })) {
        server.use((next) => (call) => (call.method === 'resources/read' && reads.push(label), next(call)));
        server.handle(ReadResourceRequest, ({ uri }) => {
          if (![`link://${label}`, 'link://both'].includes(uri)) throw resourceNotFound(uri);
          return { contents: [{ uri, text: `linked by ${label}` }] };
        });
        front.mount(await sourceOf(t, server), { prefix: label });
      }
      const client = connect(t, front);
      assert.deepEqual(
        [await textAt(client, 'b:///x'), await textAt(client, 'a:///x'), reads],
        ['b x', 'a x', ['b', 'a']],
      );
      assert.equal(await textAt(client, 'link://b'), 'linked by b');
      assert.match(
        (await failureOf(client.readResource('link://both'))).message,
        /"a" and the mounted server "b"/,
      );
      assert.match((await failureOf(client.readResource('link://none'))).message, /Resource not found/);
      b.resource({ name: 'new', uri: 'new://one' }, () => 'new');
      await client.listResources();
      reads.length = 0;
      assert.deepEqual([await textAt(client, 'new://one'), reads], ['new', ['b']]);
    });

    test('a name or a URI that two sources have is served by neither, and the error names both', async (t) => {
      const [first, second, front] = [files('same'), files('same'), testServer()];
      first.tool({ name: 'b_twin' }, () => 'first');
      second.tool({ name: 'twin' }, () => 'second');
      front.mount(await sourceOf(t, first), { prefix: 'a' });
      front.mount(await sourceOf(t, second), { prefix: 'a_b' });
      const client = connect(t, front);
      const both = /offered by the mounted server "a" and the mounted server "a_b"/;
      assert.match((await failureOf(client.callTool('a_b_twin'))).message, both);
      assert.match((await failureOf(client.readResource('same:///secret.txt'))).message, both);
      assert.match((await failureOf(client.readResource('same:///other'))).message, both);
      assert.deepEqual(await names(client.tools()), ['a_read', 'a_erase', 'a_b_read', 'a_b_erase']);
      assert.deepEqual(await names(client.resources()), []);
      assert.equal(logged(front).filter((message) => both.test(message)).length, 2);
      assert.equal(textOf(await client.callTool('a_b_read')), 'same');
    });

    test("a source cannot take a name or a URI from the front's own features or source", async (t) => {
      const front = testServer();
      front.handle(ListToolsRequest, () => ({ tools: [{ name: 'erase', inputSchema: { type: 'object' } }] }));
      front.handle(CallToolRequest, ({ name }) => ({ content: [{ type: 'text', text: `handled ${name}` }] }));
      const inner = files('a');
      inner.tool({ name: 'theirs' }, () => 'mounted');
      front.mount(await sourceOf(t, inner));
      const client = connect(t, front);
      front.tool({ name: 'read' }, () => 'registered');
      front.resource({ name: 'own', uriTemplate: 'a:///{name}' }, () => 'registered');
      assert.deepEqual(
        [await names(client.tools()), await names(client.resources())],
        [['read', 'theirs', 'erase'], []],
      );
      assert.deepEqual(
        logged(front).map(
          (message) =>
            /"(.*)" is offered by the mounted server number 1 and the server itself/.exec(message)[1],
        ),
        ['read', 'erase', 'a:///secret.txt'],
      );
      const results = await Promise.all(
        ['read', 'erase', 'theirs', 'unlisted'].map((name) => client.callTool(name)),
      );
      assert.deepEqual(results.map(textOf), ['registered', 'handled erase', 'mounted', 'handled unlisted']);
      assert.equal(await textAt(client, 'a:///secret.txt'), 'registered');
    });

    test('mounts nest three deep, with questions, tasks and changes', async (t) => {
      const inner = files('a', { extensions: [tasks({ pollIntervalMs: 1 })] });
      const ask = async (_, ctx) => (await ctx.ask('sure', { message: 'Sure?', schema: Sure })).action;
      inner.tool({ name: 'ask' }, ask);
      inner.tool({ name: 'job', task: 'required' }, ask);
      let front = inner;
      for (const prefix of ['c', 'b', 'a']) {
        const source = await sourceOf(t, front, { extensions: [tasks()] });
        (front = testServer({ name: prefix })).mount(source, { prefix });
      }
      const client = connect(t, front, { onElicit: accept, extensions: [tasks()], auth: user('ann') });
      assert.deepEqual(await names(client.prompts()), ['a_b_c_summarise']);
      const results = await Promise.all(
        ['read', 'ask', 'job'].map((name) => client.callTool(`a_b_c_${name}`)),
      );
      assert.deepEqual(results.map(textOf), ['a', 'accept', 'accept']);
      const heard = [];
      const tell = (what) => heard.push(what);
      await client.listen(
        { promptsListChanged: true, resourceSubscriptions: ['a:///x'] },
        { onListChanged: tell, onResourceUpdated: tell },
      );
      inner.prompt({ name: 'new' }, () => '');
      await inner.resourceUpdated('a:///x');
      await until(() => heard.length === 2);
      assert.deepEqual(heard.sort(), ['a:///x', 'prompts']);
    });

    test('any replica with the same keys takes a later round, or a task', async (t) => {
      const stateKeys = ['k'.repeat(32)];
      const shared = testServer({ extensions: [tasks()] });
      shared.tool({ name: 'job', task: 'required' }, () => 'done');
      const replicas = [];
      while (replicas.length < 2) {
        const [inner, front] = [
          testServer({ replay: kind !== 'a Server' || undefined }),
          testServer({ stateKeys }),
        ];
        inner.tool(
          { name: 'ask' },
          async (_, ctx) => (await ctx.ask('sure', { message: 'Sure?', schema: Sure })).action,
        );
        front.mount(await sourceOf(t, inner), { prefix: 'a' });
        front.mount(await sourceOf(t, shared, { extensions: [tasks()] }), { prefix: 'b' });
        replicas.push(connect(t, front, { auth: user('ann'), extensions: [tasks()] }));
      }
      const { requestState } = await replicas[0].callTool('a_ask', {}, { manual: true });
      assert.equal(
        textOf(await replicas[1].callTool('a_ask', {}, { requestState, inputResponses: { sure: accept() } })),
        'accept',
      );
      const { task } = await startTask(replicas[0], 'b_job', {});
      assert.equal(textOf(await resumeTask(replicas[1], task.taskId).result()), 'done');
    });
  });
}

test('a mounted Server keeps its scopes, visibility and middleware, in every round', async (t) => {
  const [inner, front, order] = [testServer(), testServer(), []];
  for (const [label, server] of Object.entries({ front, inner })) {
    server.use((next) => (call) => {
      if (call.method === 'tools/call') order.push(`${label} ${call.params.name}`);
      call.ctx.locals[label] = true;
      return next(call);
    });
  }
  const visible = ({ auth, locals }) => locals.front && locals.inner && auth.id !== 'eve';
  inner.tool({ name: 'pay', scopes: ['pay'], visible }, async (_, ctx) => {
    await ctx.ask('sure', { message: 'Sure?', schema: Sure });
    return ctx.auth.id;
  });
  inner.resource({ name: 'ledger', uri: 'bank://ledger', visible }, () => '');
  front.mount(inner, { prefix: 'bank' });
  const as = (...caller) => connect(t, front, { auth: user(...caller), onElicit: accept });
  assert.equal(textOf(await as('ann', 'pay').callTool('bank_pay')), 'ann');
  assert.deepEqual(order, ['front bank_pay', 'inner pay', 'front bank_pay', 'inner pay']);
  assert.deepEqual([await names(as('bob').tools()), await names(as('eve').tools())], [['bank_pay'], []]);
  assert.equal((await failureOf(as('eve', 'pay').callTool('bank_pay'))).code, -32602);

  const { requestState } = await as('ann', 'pay').callTool('bank_pay', {}, { manual: true });
  const withoutScope = as('ann').callTool(
    'bank_pay',
    {},
    { requestState, inputResponses: { sure: accept() } },
  );
  assert.equal((await failureOf(withoutScope)).code, -31403);

  const heard = [];
  for (const id of ['eve', 'ann'])
    await as(id).listen(
      { resourceSubscriptions: ['bank://ledger'] },
      { onResourceUpdated: () => heard.push(id) },
    );
  await inner.resourceUpdated('bank://ledger');
  await until(() => heard.length > 0);
  assert.deepEqual(heard, ['ann']);

  inner.resource({ name: 'vault', uri: 'bank://vault', scopes: ['vault'] }, () => '');
  const refused = await failureOf(
    as('ann').listen({ resourceSubscriptions: ['bank://ledger', 'bank://vault'] }),
  );
  assert.deepEqual(refused.data, { requiredScopes: ['vault'] });

  assert.throws(() => createHandler(front), /"pay" has scopes/);
  const bob = testClient(
    t,
    httpTransport(await serve(t, front, { auth: tokenAuth }), { headers: { authorization: 'Bearer bob' } }),
  );
  assert.equal((await bob.callTool('bank_pay').catch((error) => error)).status, 403);
});

test('callers that only a header tells apart each reach the server that shows them the tool', async (t) => {
  const front = testServer();
  for (const tenant of ['a', 'b']) {
    const inner = testServer();
    inner.tool({ name: 'who', visible: ({ headers }) => headers['x-tenant'] === tenant }, () => tenant);
    front.mount(inner);
  }
  const client = testClient(t, httpTransport(await serve(t, front)));
  for (const tenant of ['a', 'b', 'a'])
    assert.equal(textOf(await client.callTool('who', {}, { headers: { 'x-tenant': tenant } })), tenant);
});

test("a mounted Server's extensions run for as long as its front serves it", async (t) => {
  const events = [];
  const logging = (label) =>
    testServer({
      extensions: [
        { server: { start: () => events.push(`${label} on`), stop: () => void events.push(`${label} off`) } },
      ],
    });
  const [front, chosen] = [testServer(), logging('chosen')];
  front.mount(logging('kept'), { prefix: 'a' });
  const removed = front.mount(logging('removed'), { prefix: 'b' });
  front.mount(() => chosen, { prefix: 'c' });
  assert.deepEqual(events, []);
  const client = connect(t, front);
  await client.listTools();
  removed.remove();
  await until(() => events.length === 4);
  await client.close();
  assert.deepEqual(events, ['kept on', 'removed on', 'chosen on', 'removed off', 'kept off', 'chosen off']);
});

test("shutdown cancels a mounted Server's open question", async (t) => {
  const [inner, front] = [testServer(), testServer()];
  let answer;
  inner.tool(
    { name: 'ask' },
    async (_, ctx) => void (answer = await ctx.ask('sure', { message: 'Sure?', schema: Sure })),
  );
  front.mount(inner);
  const client = connect(t, front);
  await client.callTool('ask', {}, { manual: true });
  await client.close();
  assert.deepEqual(answer, { action: 'cancel' });
});

test("a mounted Server that has one of the front's own names stops the start-up, unless a filter hides it", (t) => {
  const frontWith = (options) => {
    const front = testServer();
    front.mount(files('a'), { prefix: 'a', ...options });
    front.tool({ name: 'a_read' }, () => '');
    return front;
  };
  assert.throws(
    () => connect(t, frontWith()),
    /"a_read" is offered by the mounted server "a" and the server itself/,
  );
  const front = frontWith({ filter: ({ name }) => name !== 'read' });
  connect(t, front);
  front.resource({ name: 'own', uri: 'b:///secret.txt' }, () => '');
  assert.throws(() => front.mount(files('b'), { prefix: 'b' }), /The resource "b:...secret.txt" is offered/);
});

test('a mistake in a mount is refused at once, and leaves nothing behind', async (t) => {
  const [a, b, c] = [testServer(), testServer(), testServer()];
  a.mount(b, { prefix: 'b' });
  b.mount(c, { prefix: 'c' });
  assert.throws(() => a.mount(a), /cannot be mounted. A server cannot mount itself/);
  assert.throws(() => c.mount(a, { prefix: 'a' }), /cannot mount itself/);
  assert.throws(() => a.mount(c, { prefix: 'b' }), /Another mount has its prefix/);
  assert.throws(() => a.mount(c, { prefix: 'my files' }), /A prefix has only/);
  assert.throws(() => a.mount(c, { scope: ['x'] }), /the option "scope"/);
  assert.throws(() => a.mount(c, 'c'), /\{ prefix/);
  assert.throws(() => a.mount(c, { listTimeoutMs: 0 }), /listTimeoutMs/);
  for (const source of [undefined, 'https://example.com/mcp', memoryTransport(c)])
    assert.throws(() => a.mount(source), /must be a Server, a Client, or a function/);
  c.tool({ name: 'ping' }, () => 'pong');
  assert.deepEqual(await names(connect(t, a).tools()), ['b_c_ping']);
});

for (const [how, itself] of Object.entries({ ...SOURCES, 'a Server': async (_t, server) => () => server })) {
  test(`a server that reaches itself through ${how} says so, and serves its own tools`, async (t) => {
    const front = testServer();
    front.tool({ name: 'ping' }, () => 'pong');
    front.mount(await itself(t, front), { prefix: 'me' });
    const client = connect(t, front);
    assert.deepEqual(await names(client.tools()), ['ping']);
    assert.match(logged(front).at(-1), /"me" has failed.*mounts itself/);
    assert.match((await failureOf(client.callTool('me_me_ping'))).message, /mounts itself/);
    assert.match((await failureOf(client.readResource('a://b'))).message, /mounts itself/);
    await client.listen({ toolsListChanged: true });
  });
}
