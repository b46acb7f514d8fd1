import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { Client as OlderClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { connectAll } from 'mcpwright/agents';
import { httpTransport } from 'mcpwright/node';
import { httpOptionsFrom } from '../../cli/gateway/http-options.js';
import { startIssuer } from '../../examples/oauth/issuer.js';
import { startOrders } from '../../examples/oauth/server.js';
import { ROOT, scratch, writeJson } from '../generator/support.js';
import { logIn } from '../oauth/loopback.js';
import { collect, testClient, textOf, tokenAuth, until } from '../support/pair.js';
import { COMMAND, SLOWLY } from '../terminal/support.js';
import { folder, mcpwright, newFile } from '../typed-client/support.js';
import { DEAD, isRunning, LEAKY, OLDER, startShop } from './support.js';

const KEY = 'sk-0123456789';
const configOf = (mcpServers) => writeJson(scratch(), 'mcp.json', { mcpServers });

/** Starts the command, and gathers the lines of its stderr. With nothing on the PATH, no real browser opens. */
function start(t, ...words) {
  const child = spawn(process.execPath, [...COMMAND, ...words], { env: { ...process.env, PATH: folder } });
  t.after(() => child.kill());
  const log = [];
  createInterface(child.stderr).on('line', (line) => log.push(line));
  const logged = (pattern) =>
    until(() => pattern.exec(log.join('\n')), {
      ...SLOWLY,
      describe: () => `${pattern} in ${log.join('\n')}`,
    });
  return { child, log, logged, exited: once(child, 'exit') };
}

async function olderClient(t, transport) {
  const client = new OlderClient({ name: 'host', version: '1' }, { capabilities: { elicitation: {} } });
  const asked = [];
  client.setRequestHandler(
    ElicitRequestSchema,
    ({ params }) => (asked.push(params.message), { action: 'decline' }),
  );
  t.after(() => client.close());
  await client.connect(transport);
  return Object.assign(client, { asked });
}

test('serve is a gateway on stdio for an older host, and its servers end with it', async (t) => {
  const config = configOf({ shop: { url: (await startShop(t)).url }, older: OLDER, bad: {} });
  const args = [...COMMAND, 'serve', '--config', config];
  const host = await olderClient(
    t,
    new StdioClientTransport({ command: process.execPath, args, stderr: 'ignore' }),
  );
  const { tools } = await host.listTools();
  assert.ok(['shop_add', 'older_about'].every((name) => tools.some((tool) => tool.name === name)));
  assert.deepEqual((await host.callTool({ name: 'shop_add', arguments: { a: 1, b: 2 } })).structuredContent, {
    sum: 3,
  });
  for (const name of ['older_ask', 'shop_ask', 'shop_ask-later'])
    assert.equal(textOf(await host.callTool({ name })), 'decline');
  assert.deepEqual(host.asked, ['[older] Sure?', '[shop] [older] Sure?', '[shop] [older] Sure?']);
  const { pid } = JSON.parse(textOf(await host.callTool({ name: 'older_about' })));
  await host.close();
  await until(() => !isRunning(pid));
});

test('on HTTP it serves both eras from one process of each server, and keeps secrets out of its log', async (t) => {
  const env = { API_KEY: KEY };
  const config = configOf({ older: { ...OLDER, env }, dead: { ...DEAD, env }, leaky: LEAKY });
  const { child, log, logged, exited } = start(t, 'serve', '--config', config, '--port', '0');
  const [, url] = await logged(/^Serving on (http:\/\/127\.0\.0\.1:\d+\/mcp)$/m);
  await logged(/^Connected to 1 of 3 servers: older\.$/m);

  const client = testClient(t, httpTransport(url));
  const host = await olderClient(t, new StreamableHTTPClientTransport(new URL(url)));
  const about = textOf(await client.callTool('older_about'));
  assert.equal(textOf(await host.callTool({ name: 'older_about' })), about);
  assert.equal(textOf(await host.callTool({ name: 'older_ask' })), 'decline');
  const failure = await client.callTool('dead_any').then(JSON.stringify, (error) => error.message);
  assert.doesNotMatch(failure, /Bad key/);

  const statusOf = async (path, options) =>
    (await once(request(new URL(path, url), options).end(), 'response'))[0].statusCode;
  assert.equal(await statusOf('/healthz'), 200);
  for (const headers of [{ origin: 'https://other.example' }, { host: 'other.example' }])
    assert.equal(await statusOf('/mcp', { method: 'POST', headers }), 403);

  child.kill();
  await exited;
  await until(() => !isRunning(JSON.parse(about).pid));
  assert.ok(log.includes('[older] Starting with [secret]'));
  assert.match(log.join('\n'), /Warning: Server "dead": .*Bad key \[secret\]/s);
  assert.doesNotMatch(log.join('\n'), new RegExp(`${KEY}|hush`));
});

test('a signal that ends the gateway ends a hung server too', async (t) => {
  const script = 'process.on("SIGTERM", () => {}); console.error(process.pid); setTimeout(() => {}, 60_000)';
  const config = configOf({ hung: { command: process.execPath, args: ['-e', script] } });
  async function assertEnds(signal, code, ...words) {
    const { child, logged, exited } = start(t, 'serve', '--config', config, ...words);
    const [, pid] = await logged(/^\[hung\] (\d+)$/m);
    child.kill(signal);
    assert.deepEqual([(await exited)[0], isRunning(Number(pid))], [code, false]);
  }
  await Promise.all([assertEnds('SIGTERM', 0, '--port', '0'), assertEnds('SIGINT', 130)]);
});

test("with an issuer it demands a token, and no caller's token reaches a server", async (t) => {
  const issuer = await startIssuer({ clients: [{ client_id: 'job', client_secret: 'hush' }] });
  t.after(issuer.close);
  const shop = await startShop(t, { http: { auth: tokenAuth } });
  const config = configOf({ shop: { url: shop.url, headers: { Authorization: 'Bearer gateway' } } });
  const resource = 'https://tools.example.com/team';
  const flags = ['--issuer', issuer.url, '--resource', resource, '--scope', 'orders:read'];
  const [, url] = await start(t, 'serve', '--config', config, '--port', '0', ...flags).logged(
    /^Serving on (.*\/team)$/m,
  );

  async function callWith(grant) {
    const body = new URLSearchParams({ grant_type: 'client_credentials', ...grant });
    const headers = { authorization: `Basic ${btoa('job:hush')}` };
    const token =
      grant && (await (await fetch(`${issuer.url}/token`, { method: 'POST', headers, body })).json());
    return testClient(t, httpTransport(url, { auth: token?.access_token })).callTool('shop_add', {
      a: 1,
      b: 2,
    });
  }
  const scope = 'orders:read';
  await assert.rejects(callWith(undefined), { code: 'unauthorized' });
  await assert.rejects(callWith({ resource: 'https://other.example.com/mcp', scope }), {
    code: 'unauthorized',
  });
  await assert.rejects(callWith({ resource, scope: 'orders:refund' }), { code: 'forbidden' });
  assert.deepEqual((await callWith({ resource, scope })).structuredContent, { sum: 3 });
  assert.deepEqual([...new Set(shop.calls.map(({ ctx }) => ctx.auth.id))], ['gateway']);
});

test('a login from list serves the gateway, which opens no browser in a job', async (t) => {
  const issuer = await startIssuer();
  const orders = await startOrders(issuer.url);
  t.after(() => [orders, issuer].forEach(({ close }) => close()));
  const config = configOf({ orders: { url: orders.url } });
  const gateway = start(t, 'serve', '--config', config, '--port', '0');
  const [, url] = await gateway.logged(/^Serving on (.*)$/m);
  await gateway.logged(/Server "orders": .*--login/);

  const list = start(t, 'list', '--config', config, '--login');
  await logIn((await list.logged(/^http.*/m))[0]);
  assert.deepEqual(await list.exited, [0, null]);
  const client = testClient(t, httpTransport(url));
  await until(async () => (await collect(client.tools())).length > 0, SLOWLY);
  assert.match(textOf(await client.callTool('orders_whoami')), /^ada may/);
});

test('a config that lists its own gateway starts no more of them', async (t) => {
  const path = join(scratch(), 'mcp.json');
  const self = { command: process.execPath, args: [...COMMAND, 'serve', '--config', path], cwd: ROOT };
  writeJson(join(path, '..'), 'mcp.json', { mcpServers: { self, shop: { url: (await startShop(t)).url } } });
  const { logged } = start(t, 'serve', '--config', path);
  await logged(/lists the gateway that serves it/);
  await logged(/Connected to 1 of 2 servers: shop/);
});

test('beyond this machine, the gateway needs an issuer or a loud flag', () => {
  for (const flags of [
    { host: '0.0.0.0' },
    { host: '' },
    { 'allow-host': ['a.example'] },
    { 'allow-origin': ['*'] },
  ]) {
    assert.throws(
      () => httpOptionsFrom({ port: '0', ...flags }),
      /--issuer and --resource, or --unsafe-no-auth/,
    );
    assert.equal(httpOptionsFrom({ port: '0', ...flags, 'unsafe-no-auth': true }).auth, undefined);
  }
  for (const host of [undefined, 'localhost', '::1'])
    assert.equal(httpOptionsFrom({ port: '0', host }).host, host);
});

test('wrong usage is refused with its cause', async (t) => {
  const { url } = await startShop(t);
  const config = ['--config', configOf({ shop: { url }, off: { url, disabled: true } })];
  const cases = [
    [
      ['serve', ...config, '--port', '0', '--allow-host', 'tools.example.com'],
      /Pass --issuer and --resource/,
    ],
    [['serve', ...config, '--port', '0', '--issuer', 'https://login.example.com'], /issuer -> resource/],
    [['serve', '--no-config'], /There is no --no-config/],
    [['serve', ...config, '--port', 'http'], /--port must be a number/],
    [['serve', ...config, '--port', new URL(url).port], /EADDRINUSE/],
    [['serve', '--config', configOf({ bad: {} })], /"bad": It needs.*no server that can be used/s],
    [['list', '--config', 'none.json'], /none\.json cannot be used/],
    [['list', ...config, '--url', url], /--url does not go with --config/],
    [['call', 'add', ...config], /begins with its server's: shop_\.$/m],
    [['call', 'off_add', ...config], /turns off the server "off"/],
  ];
  for (const [words, expected] of cases) {
    const { status, stderr } = await mcpwright(...words);
    assert.deepEqual([status, expected.test(stderr), /^\s+at /m.test(stderr)], [2, true, false], stderr);
  }
});

test('list, call, read and prompt take a config, and a dead server fails only what needs it', async (t) => {
  const env = { API_KEY: KEY };
  const servers = {
    shop: { url: (await startShop(t)).url },
    older: { ...OLDER, env },
    dead: { ...DEAD, env },
  };
  const run = (...words) => mcpwright(...words, '--config', configOf(servers));

  const list = await run('list');
  assert.equal(list.status, 3);
  assert.match(list.stdout, /shop_add +a, b.*older_greet/s);
  assert.match(list.stderr, /Server "dead": .*Bad key \[secret\].*Could not use "dead"/s);
  const sum = await run('call', 'shop_add', 'a=1', 'b=2');
  assert.deepEqual([sum.status, sum.stderr, JSON.parse(sum.stdout).structuredContent], [0, '', { sum: 3 }]);
  assert.match((await run('call', 'older_about')).stdout, /key\W+\[secret\]/);
  assert.equal((await run('call', 'dead_any')).status, 3);
  const read = await run('read', 'older://note');
  assert.deepEqual([read.status, JSON.parse(read.stdout).contents[0].text], [0, 'A note']);
  assert.match((await run('prompt', 'older_greet')).stdout, /Hello/);
});

test("one typed client and one drift check cover a team's servers, and never a part of them", async (t) => {
  const [shop, file] = [await startShop(t), newFile()];
  const servers = { shop: { url: shop.url }, older: OLDER };
  const run = (config, ...words) =>
    mcpwright('client', '--out', file, '--config', configOf(config), ...words);
  assert.deepEqual([(await run({ ...servers, dead: DEAD })).status, existsSync(file)], [3, false]);
  assert.equal((await run(servers)).status, 0);

  const client = await connectAll({ servers });
  t.after(() => client.close());
  const team = (await import(file)).typedClient(client);
  assert.deepEqual((await team.tools.shopAdd({ a: 1, b: 2 })).structuredContent, { sum: 3 });
  assert.equal((await team.prompts.olderGreet()).messages.length, 1);

  shop.server.tool({ name: 'new' }, () => 'New');
  const drift = await run(servers, '--check');
  assert.deepEqual([drift.status, /\+ tool "shop_new"/.test(drift.stderr)], [1, true], drift.stderr);

  const written = readFileSync(file, 'utf8');
  shop.server.use(
    (next) => (call) =>
      call.method === 'resources/templates/list' || call.method === 'tools/list'
        ? Promise.reject(new Error())
        : next(call),
  );
  assert.deepEqual([(await run(servers)).status, readFileSync(file, 'utf8')], [3, written]);
});
