import assert from 'node:assert/strict';
import { realpathSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { inspect } from 'node:util';
import { InvalidParamsError, LocalError, SubscriptionsListenRequest } from 'mcpwright';
import { aiTools, browserAuth, connectAll, mountAll, readConfig } from 'mcpwright/agents';
import { Client } from 'mcpwright/client';
import { memoryTokenStore } from 'mcpwright/oauth';
import { startTask } from 'mcpwright/tasks';
import { startIssuer } from '../../examples/oauth/issuer.js';
import { startOrders } from '../../examples/oauth/server.js';
import { scratch, writeJson } from '../generator/support.js';
import { logIn } from '../oauth/loopback.js';
import { aborted, collect, connect, gate, testServer, textOf, tokenAuth, until } from '../support/pair.js';
import { listen } from '../typed-client/support.js';
import { DEAD, isRunning, LEAKY, OLDER, startShop } from './support.js';

async function all(t, mcpServers, options = {}) {
  const warnings = [];
  const source = typeof mcpServers === 'string' ? mcpServers : { mcpServers };
  const client = await connectAll(source, { onWarning: (message) => warnings.push(message), ...options });
  t.after(() => client.close());
  return Object.assign(client, { warnings });
}

const names = async (items) => (await collect(items)).map(({ name }) => name).sort();
const statuses = ({ servers }) => Object.values(servers).map(({ name, status }) => `${name} ${status}`);

test('one ordinary client reaches servers of both eras, and its close stops them', async (t) => {
  const [shop, folder, logs] = [await startShop(t, { http: { auth: tokenAuth } }), scratch(), []];
  const path = writeJson(folder, 'mcp.json', {
    mcpServers: {
      'My shop': {
        url: shop.url,
        headers: { Authorization: 'Bearer ${USER}' },
        includeTools: ['add', 'fail'],
      },
      older: { ...OLDER, env: { API_KEY: '${KEY}' }, disabledTools: ['crash'] },
    },
  });
  const env = { USER: 'ada', KEY: 'k', OTHER: 'kept' };
  const client = await all(t, path, { env, name: 'agent', onStderr: (...log) => logs.push(log) });

  assert.ok(client instanceof Client);
  assert.deepEqual(await names(client.tools()), ['My_shop_add', 'My_shop_fail', 'older_about', 'older_ask']);
  assert.deepEqual((await client.callTool('My_shop_add', { a: 1, b: 2 })).structuredContent, { sum: 3 });
  const { ctx } = shop.calls.findLast(({ method }) => method === 'tools/call');
  assert.deepEqual([ctx.auth.id, ctx.clientInfo.name], ['ada', 'agent']);
  assert.equal((await client.callTool('My_shop_fail')).isError, true);
  await assert.rejects(client.callTool('older_crash'), InvalidParamsError);
  assert.equal((await client.getPrompt('older_greet')).messages[0].content.text, 'Hello');
  assert.equal(
    (await client.readResource((await collect(client.resources()))[0].uri)).contents[0].text,
    'A note',
  );

  const { pid, ...about } = JSON.parse(textOf(await client.callTool('older_about')));
  assert.deepEqual(about, { cwd: realpathSync(folder), key: 'k' });
  assert.deepEqual(
    Object.values(client.servers).map(({ status, prefix, info, revision }) => [
      status,
      prefix,
      info.name,
      revision,
    ]),
    [
      ['connected', 'My_shop', 'shop', '2026-07-28'],
      ['connected', 'older', 'older', '2025-11-25'],
    ],
  );
  assert.deepEqual([logs, client.warnings], [[['Starting with k\n', 'older']], []]);
  await client.close();
  assert.ok(!isRunning(pid));
});

test('bad entries and dead servers name themselves once, and spare the rest', async (t) => {
  const { url } = await startShop(t);
  const locked = await startShop(t, { http: { auth: tokenAuth } });
  const client = await all(t, {
    unset: { url, headers: { A: '${NO_SUCH_VARIABLE}' } },
    newline: { url, headers: { A: 'a\nb' } },
    // This spelling leads to the same server, and does not count as loopback.
    clear: { url: url.replace('127.0.0.1', '[::ffff:127.0.0.1]'), headers: { 'X-Api-Key': 'k' } },
    missing: { command: 'no-such-program' },
    dead: DEAD,
    locked: { url: locked.url },
    off: { ...DEAD, disabled: true },
    shop: { url, includeTools: ['add'] },
  });
  assert.deepEqual(statuses(client), [
    ...['unset invalid', 'newline invalid', 'clear invalid', 'missing failed', 'dead failed'],
    ...['locked unauthorized', 'off disabled', 'shop connected'],
  ]);
  assert.deepEqual(Object.keys(await aiTools(client)), ['shop_add']);
  assert.deepEqual(await names(client.tools()), ['shop_add']);
  assert.deepEqual(client.warnings.map((warning) => /^Server "(\w+)"/.exec(warning)?.[1] ?? warning).sort(), [
    'clear',
    'dead',
    'locked',
    'missing',
    'newline',
    'unset',
  ]);
  assert.match(client.servers.dead.error.message, /Bad key/);
  assert.match(client.servers.clear.error.message, /in the clear/);
  await assert.rejects(client.callTool('locked_add'), { name: 'LocalError', code: 'unauthorized' });
});

test("a server's state follows its crash and its restart, and the caller gets the real error", async (t) => {
  const client = await all(t, { older: OLDER });
  const error = await client.callTool('older_crash').catch((error) => error);
  assert.ok(error instanceof LocalError && error.exit.code === 7, error);
  assert.equal(client.servers.older.status, 'failed');
  await client.callTool('older_about');
  assert.deepEqual([client.servers.older.status, client.servers.older.error], ['connected', undefined]);
});

test('a question says which server asks, from a call, a task or an older server', async (t) => {
  const asked = [];
  const onElicit = ({ message }, { server }) => (asked.push([server, message]), { action: 'decline' });
  const client = await all(t, { 'the shop': { url: (await startShop(t)).url }, older: OLDER }, { onElicit });
  for (const name of ['the_shop_ask', 'the_shop_ask-later', 'older_ask'])
    assert.equal(textOf(await client.callTool(name)), 'decline');
  // The shop begins its question with the other server's label, and still cannot pass for it.
  assert.deepEqual(asked, [
    ['the shop', '[the_shop] [older] Sure?'],
    ['the shop', '[the_shop] [older] Sure?'],
    ['older', '[older] Sure?'],
  ]);
});

test('an older server may ask one user during any of their calls, and never guesses between two', async (t) => {
  let answer = () => ({ action: 'decline' });
  const client = await all(t, { older: OLDER }, { onElicit: () => answer() });
  const { older_ask } = await aiTools(client);
  const together = await Promise.all([1, 2, 3].map(() => older_ask.execute({}, {})));
  assert.deepEqual(together.map(textOf), ['decline', 'decline', 'decline']);

  const users = ['decline', 'cancel'].map((action) => ({ onElicit: t.mock.fn(() => ({ action })) }));
  const [asked, release] = [gate(), gate()];
  users[0].onElicit.mock.mockImplementation(() => (asked.open(), release.opened));
  const first = client.callTool('older_ask', {}, users[0]);
  await asked.opened;
  assert.match(textOf(await client.callTool('older_ask', {}, users[1])), /several users/);
  release.open({ action: 'decline' });
  assert.equal(textOf(await first), 'decline');
  assert.deepEqual(
    users.map(({ onElicit }) => onElicit.mock.callCount()),
    [1, 0],
  );

  const round = await client.callTool('older_ask', {}, { manual: true });
  const [[key, { params }]] = Object.entries(round.inputRequests);
  const inputResponses = { [key]: { action: 'cancel' } };
  const resumed = await client.callTool(
    'older_ask',
    {},
    { inputResponses, requestState: round.requestState },
  );
  assert.deepEqual([params.message, textOf(resumed)], ['[older] Sure?', 'cancel']);

  // Neither a handler that throws nor a question that the user leaves may spoil the next question.
  answer = () => Promise.reject(new RangeError('No dialog'));
  await assert.rejects(client.callTool('older_ask'), RangeError);
  const stop = new AbortController();
  answer = () => (stop.abort(), new Promise(() => {}));
  await assert.rejects(client.callTool('older_ask', {}, { signal: stop.signal }), { code: 'aborted' });
  answer = () => delay(1200, { action: 'cancel' });
  assert.equal(textOf(await client.callTool('older_ask', {}, { timeoutMs: 1000 })), 'cancel');
  assert.deepEqual(client.warnings, []);
});

test("no warning or error repeats a config's secrets, or a server's control codes", async (t) => {
  const warn = t.mock.method(console, 'warn', () => {});
  const client = await all(t, { leaky: LEAKY }, { onWarning: undefined });
  const error = await client.callTool('leaky_any').catch((error) => error);
  const logged = warn.mock.calls.map((call) => call.arguments[0]).join('');
  for (const text of [logged, inspect(error), inspect(client.servers.leaky.error)]) {
    assert.match(text, /postgres:\/\/\[secret\]@localhost/);
    assert.doesNotMatch(text, /hush/);
  }
  assert.doesNotMatch(logged, /\p{Cc}/u);
});

test('a server that first answers a call is known from then on', async (t) => {
  const shop = await startShop(t);
  const back = gate();
  shop.server.use((next) => (call) => back.opened.then(() => next(call)));
  const client = await all(t, { shop: { url: shop.url } }, { connectTimeoutMs: 1000 });
  back.open();
  await client.servers.shop.client.callTool('add', { a: 1, b: 2 });
  await until(() => client.servers.shop.info?.name === 'shop');
});

test("a task's question is labelled in its notifications too", async (t) => {
  const client = await all(
    t,
    { shop: { url: (await startShop(t)).url } },
    { onElicit: () => ({ action: 'cancel' }) },
  );
  const { task } = await startTask(client, 'shop_ask-later');
  const [heard, stop] = [gate(), new AbortController()];
  const onNotification = ({ params }) =>
    params.inputRequests && heard.open(Object.values(params.inputRequests));
  const notifications = { taskIds: [task.taskId] };
  const listening = client.request(
    SubscriptionsListenRequest,
    { notifications },
    { onNotification, signal: stop.signal },
  );
  assert.equal((await Promise.race([heard.opened, listening]))[0].params.message, '[shop] [older] Sure?');
  stop.abort();
  await task.cancel();
});

test('each entry has a login of its own, even at one URL, and keeps it', async (t) => {
  const issuer = await startIssuer({
    clients: [
      {
        client_id: 'desk',
        token_endpoint_auth_method: 'none',
        application_type: 'native',
        redirect_uris: ['http://127.0.0.1/callback'],
        grant_types: ['authorization_code'],
        response_types: ['code'],
      },
    ],
  });
  const orders = await startOrders(issuer.url);
  t.after(() => [orders, issuer].forEach(({ close }) => close()));
  const config = {
    work: { url: orders.url, oauth: { clientId: 'desk', scopes: 'orders:refund' } },
    home: { url: orders.url },
  };
  const [store, logins] = [memoryTokenStore(), []];
  const open = (url) => {
    const user = new URL(url).searchParams.get('client_id') === 'desk' ? 'ada' : 'bob';
    logins.push(user);
    return logIn(url, user);
  };
  for (let run = 0; run < 2; run++) {
    const client = await all(t, config, { auth: browserAuth({ store, open }) });
    assert.match(textOf(await client.callTool('work_whoami')), /^ada may .*orders:refund/);
    assert.equal(textOf(await client.callTool('home_whoami')), 'bob may orders:read');
  }
  assert.deepEqual(logins.sort(), ['ada', 'bob']);
});

test("the cache, timeouts, progress and aborts apply as on one server's client", async (t) => {
  const shop = await startShop(t, { cache: { ttlMs: 60_000 } });
  const [release, cancelled] = [gate(), gate()];
  let reads = 0;
  shop.server.resource({ name: 'count', uri: 'shop://count', cache: { ttlMs: 60_000 } }, () =>
    String(++reads),
  );
  shop.server.tool({ name: 'wait' }, () => release.opened.then(() => 'Done'));
  shop.server.tool({ name: 'hang' }, async (_, ctx) => {
    await ctx.progress({ progress: 1 });
    cancelled.open(await aborted(ctx.signal));
  });
  const client = await all(t, { shop: { url: shop.url, timeout: 1 } });
  const patient = { timeoutMs: 60_000, idleTimeoutMs: 60_000 };

  const waiting = client.callTool('shop_wait', {}, patient);
  await assert.rejects(client.callTool('shop_wait'), { name: 'LocalError', code: 'timeout' });
  release.open();
  assert.equal(textOf(await waiting), 'Done');
  assert.doesNotMatch(JSON.stringify(shop.calls.map(({ params }) => params)), /mcpwright\/call/);

  const stop = new AbortController();
  const options = { ...patient, signal: stop.signal, onProgress: () => stop.abort() };
  await assert.rejects(client.callTool('shop_hang', {}, options), { code: 'aborted' });
  await cancelled.opened;

  const read = async (fresh) =>
    (await client.readResource('shop://count', { ...patient, fresh })).contents[0].text;
  assert.deepEqual([await read(), await read(), await read(true)], ['1', '1', '2']);
});

test('a silent server holds up the start only for connectTimeoutMs, or until an abort', async (t) => {
  const stop = new AbortController();
  const url = await listen(t, () => stop.abort());
  await assert.rejects(all(t, { silent: { url } }, { signal: stop.signal }), { name: 'AbortError' });
  const client = await all(t, { silent: { url } }, { connectTimeoutMs: 50 });
  assert.deepEqual(statuses(client), ['silent failed']);
  assert.match(client.warnings[0], /50 ms \(connectTimeoutMs\)/);
});

test('a server that is down holds up no list, and listeners hear when it is back', async (t) => {
  const [shop, back] = [await startShop(t), gate()];
  shop.server.use((next) => (call) => back.opened.then(() => next(call)));
  const options = { connectTimeoutMs: 1000, listTimeoutMs: Infinity, idleTimeoutMs: Infinity };
  const client = await all(t, { shop: { url: shop.url, tools: ['add'] } }, options);
  let changes = 0;
  await client.listen({ toolsListChanged: true }, { onListChanged: () => changes++ });
  assert.deepEqual([await names(client.tools()), statuses(client)], [[], ['shop failed']]);
  back.open();
  await until(() => changes);
  assert.deepEqual([await names(client.tools()), statuses(client)], [['shop_add'], ['shop connected']]);
  assert.equal(client.warnings.length, 1);
});

test("mountAll adds a config's servers beside a server's own tools, and tells of their changes", async (t) => {
  const [shop, gateway] = [await startShop(t), testServer()];
  gateway.tool({ name: 'ping' }, () => 'pong');
  const entries = readConfig({ servers: { shop: { url: shop.url, tools: ['add', 'new'] } } });
  assert.throws(() => mountAll(gateway, [...entries, ...entries]), /Two entries have the name "shop"/);
  const mounted = mountAll(gateway, entries);
  t.after(mounted.close);
  const more = { servers: { other: { url: shop.url }, shop: { url: shop.url } } };
  assert.throws(() => mountAll(gateway, more), /Another mount has its prefix/);
  const client = connect(t, gateway);
  assert.deepEqual(await names(client.tools()), ['ping', 'shop_add']);

  let changes = 0;
  await client.listen({ toolsListChanged: true }, { onListChanged: () => changes++ });
  await until(() => shop.calls.some(({ method }) => method === 'subscriptions/listen'));
  shop.server.tool({ name: 'new' }, () => 'New');
  await until(() => changes);
  await mounted.close();
  assert.deepEqual(await names(client.tools()), ['ping']);
});
