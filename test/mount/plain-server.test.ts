// A server with no middleware and no onError has its tools run in the front's own request. Nothing may show that.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { httpTransport } from 'mcpwright/node';
import { Server } from 'mcpwright/server';
import { z } from 'zod';
import { connect, serve, testClient, testServer, textOf } from '../support/pair.js';
import { failureOf, logged, user } from './support.js';

const Sure = z.object({ yes: z.boolean() });
const accept = () => ({ action: 'accept', content: { yes: true } });

for (const hasMiddleware of [false, true]) {
  const innerServer = (options) => {
    const server = new Server({ name: 'inner', version: '1.0.0', ...options });
    if (hasMiddleware) server.use((next) => next);
    return server;
  };
  const which = hasMiddleware ? 'with middleware' : 'without middleware';

  test(`a mounted server ${which} has its scopes, wrappers and questions, inside the front's`, async (t) => {
    const order = [];
    const noting = (label) => ({
      server: {
        wrapTool:
          ({ name }) =>
          ({ params, run }) => (order.push(`${label} ${name} ${params.name}`), run()),
      },
    });
    const [inner, front] = [
      innerServer({ extensions: [noting('inner')] }),
      testServer({ extensions: [noting('front')] }),
    ];
    inner.tool({ name: 'pay', scopes: ['pay'] }, async (_, ctx, { name }) => {
      await ctx.progress({ progress: 1 });
      return `${name} ${(await ctx.ask('sure', { message: 'Sure?', schema: Sure })).action}`;
    });
    inner.tool({ name: 'hidden', visible: () => false }, () => '');
    front.mount(inner, { prefix: 'bank', scopes: ['bank'] });
    const as = (...scopes) => connect(t, front, { auth: user('ann', ...scopes), onElicit: accept });
    const onProgress = ({ progress }) => order.push(progress);
    assert.equal(textOf(await as('bank', 'pay').callTool('bank_pay', {}, { onProgress })), 'pay accept');
    assert.deepEqual(order, ['front bank_pay bank_pay', 'inner pay pay', 1]);

    const { requestState } = await as('bank', 'pay').callTool('bank_pay', {}, { manual: true });
    for (const scope of ['bank', 'pay']) {
      for (const round of [{}, { requestState, inputResponses: { sure: accept() } }])
        assert.equal((await failureOf(as(scope).callTool('bank_pay', {}, round))).code, -31403);
    }
    for (const name of ['hidden', 'missing'])
      assert.equal((await failureOf(as('bank').callTool(`bank_${name}`))).message, `Unknown tool "${name}".`);
  });

  test(`a mounted server ${which} logs to the front's onError, and checks mirrored headers`, async (t) => {
    const [inner, front] = [innerServer(), testServer()];
    const input = { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } };
    inner.tool({ name: 'query', input }, ({ region }) => Promise.reject(new Error(`${region} is down`)));
    front.mount(inner, { prefix: 'db' });
    const client = testClient(t, httpTransport(await serve(t, front)));
    const lying = { headers: { 'mcp-param-region': 'us' } };
    assert.equal((await failureOf(client.callTool('db_query', {}, lying))).code, -32020);
    assert.match((await failureOf(client.callTool('db_query', { region: 'eu' }))).message, /^Internal error/);
    assert.deepEqual(logged(front), ['eu is down']);
  });

  test(`a mounted server ${which} replays if it or its front does`, async (t) => {
    for (const [own, ofFront, expected] of [
      [false, false, 1],
      [true, false, 2],
      [false, true, 2],
    ]) {
      const [inner, front] = [innerServer({ replay: own }), testServer({ replay: ofFront })];
      let starts = 0;
      inner.tool(
        { name: 'ask' },
        async (_, ctx) => void (starts++, await ctx.ask('sure', { message: 'Sure?', schema: Sure })),
      );
      front.mount(inner);
      await connect(t, front, { onElicit: accept }).callTool('ask');
      assert.equal(starts, expected);
    }
  });
}

test('a tool that has been called still follows every later change', async (t) => {
  const [inner, rival] = ['inner', 'rival'].map((name) => new Server({ name, version: '1.0.0' }));
  const front = testServer();
  const first = inner.tool({ name: 'b_who' }, () => 'first');
  const mount = front.mount(inner, { prefix: 'a' });
  const client = connect(t, front, { auth: user('ann') });
  const call = () => client.callTool('a_b_who').then(textOf, ({ message }) => message);
  assert.equal(await call(), 'first');

  first.remove();
  const guarded = inner.tool({ name: 'b_who', scopes: ['admin'] }, () => 'guarded');
  assert.match(await call(), /needs the scopes admin/);
  guarded.remove();
  inner.tool({ name: 'b_who' }, () => 'second');
  assert.equal(await call(), 'second');

  const rivalMount = front.mount(rival, { prefix: 'a_b' });
  assert.equal(await call(), 'second');
  rival.tool({ name: 'who' }, () => 'rival');
  assert.match(await call(), /is offered by/);
  rivalMount.remove();
  assert.equal(await call(), 'second');

  mount.remove();
  assert.match(await call(), /Unknown tool/);
  front.mount(inner, { prefix: 'a' });
  assert.equal(await call(), 'second');
  inner.use(() => () => ({ content: [{ type: 'text', text: 'intercepted' }] }));
  assert.equal(await call(), 'intercepted');
});

test("one caller's way to a tool is not taken for another, whom the mount does not serve", async (t) => {
  const [inner, front] = [new Server({ name: 'inner', version: '1.0.0' }), testServer()];
  inner.tool({ name: 'ping' }, () => 'pong');
  front.mount(inner, { prefix: 'a', visible: ({ auth }) => auth.id === 'ann' });
  front.mount(({ auth }) => (auth.id === 'ann' ? inner : undefined), { prefix: 'b' });
  for (const name of ['a_ping', 'b_ping']) {
    assert.equal(textOf(await connect(t, front, { auth: user('ann') }).callTool(name)), 'pong');
    assert.match(
      (await failureOf(connect(t, front, { auth: user('bob') }).callTool(name))).message,
      /Unknown tool/,
    );
  }
});
