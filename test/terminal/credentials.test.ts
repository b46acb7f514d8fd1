import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { startIssuer } from '../../examples/oauth/issuer.js';
import { startOrders } from '../../examples/oauth/server.js';
import { readAddress } from '../../cli/terminal/address.js';
import { Redactor } from '../../agents/redactor.js';
import { fixture, folder, listen, mcpwright, newFile } from '../typed-client/support.js';
import { COMMAND, DESK } from './support.js';

const SECRET = /hush/;

test('headers are sent, and a credential that the server repeats is hidden', async (t) => {
  const call = (_, { headers, url }) => ({
    content: [],
    structuredContent: [headers.authorization, headers['x-project'], url, 'workspace-0123456789'],
  });
  const server = await fixture(t, { call });
  const { stdout, stderr } = await mcpwright(
    'call',
    'echo',
    '-H',
    'Authorization: Bearer hush-0123',
    '--header',
    'X-Project:my-project',
    '--url',
    `${server.url}/workspace-0123456789?k=hush`,
  );
  assert.ok(server.requests.every(({ headers }) => headers.authorization === 'Bearer hush-0123'));
  assert.deepEqual(JSON.parse(stdout).structuredContent, [
    '[secret]',
    'my-project',
    '[secret]',
    'workspace-0123456789',
  ]);
  assert.match(stderr, /the server repeated a credential/);
});

test('no error repeats a header, a key in the URL or a variable', async (t) => {
  const url = await listen(t, ({ url, headers }, response) => {
    const echo = `${url} ${headers['x-tenant']} ${headers.authorization.slice(7)} `;
    // The second copy of the token lies across the end of what a message quotes.
    response.writeHead(500).end(`${echo.padEnd(194, '.')}${headers.authorization.slice(7)}`);
  });
  const source = [
    '--url',
    `${url}/hush0123456789abcdef?k=hush%2B1`,
    '-H',
    'Authorization: Bearer hush-token',
    '-H',
    'X-Tenant: hush"2',
  ];
  const runs = [
    ['list', ...source],
    ['call', 'any', ...source],
    ['client', '--out', newFile(), ...source],
    ['call', 'crash', '--env', 'API_KEY=hush-key', ...DESK],
  ];
  for (const words of runs) {
    const { status, stderr } = await mcpwright(...words);
    assert.equal(status, 3, stderr);
    assert.match(stderr, /\[secret\]/);
    assert.doesNotMatch(stderr, SECRET);
  }
});

test('a cookie and a flag of a stdio server are credentials too, wherever a message cuts them off', () => {
  const secret = 'hush-0123456789';
  for (const options of [
    { url: 'https://orders.invalid/mcp', header: [`Cookie: theme=dark; session=${secret}`] },
    { '--': ['server', '--token', secret] },
    { '--': ['server', `--api-key=${secret}`] },
  ]) {
    const redactor = new Redactor(readAddress(options));
    for (let length = 4; length <= secret.length; length++)
      assert.equal(redactor.inMessage(`Got "${secret.slice(0, length)}…"`), 'Got "[secret]…"');
    assert.deepEqual(redactor.inData({ theme: 'dark', count: 1 }), { theme: 'dark', count: 1 });
    assert.equal(redactor.hasChangedData, false);
    assert.deepEqual(redactor.inData({ [secret]: [`is ${secret}`] }), { '[secret]': ['is [secret]'] });
    assert.equal(redactor.hasChangedData, true);
  }
});

test('no complaint about usage repeats a credential', async (t) => {
  const server = await fixture(t);
  const cases = [
    [['--url', server.url, '--header', 'Authorization:', 'Bearer', 'hush'], /in quotes/],
    [['--url', server.url, '--header', 'Bearer hush'], /in quotes/],
    [['--url', server.url, '--header', 'X-Key: hush\r\nX-Other: 1'], /characters that HTTP forbids/],
    [['--url', server.url, '--header', 'Authorization: Bearer '], /Is a variable unset/],
    [['--url', server.url, '--header', 'X-Key: a', 'hush'], /stray word/],
    [[`${server.url}?key=hush`], /Name one server/],
    [['--url', server.url.replace('//', '//me:hush@')], /no user name or password/],
    [['--url', 'hush'], /must be a URL/],
  ];
  for (const [words, message] of cases) {
    const { status, stderr } = await mcpwright('list', ...words);
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, SECRET);
    assert.equal(status, 2);
  }
  assert.deepEqual(server.requests, []);
});

test('a credential does not leave this machine in the clear unless that is asked for', () => {
  const options = { url: 'http://orders.invalid/mcp', header: ['X-Api-Key: hush'] };
  assert.throws(() => readAddress(options), /--allow-insecure-http/);
  assert.equal(readAddress({ ...options, 'allow-insecure-http': true }).trusted, true);
  assert.equal(readAddress({ ...options, header: ['X-Project: mine'] }).trusted, false);
});

/** What a browser and its user do at the example's issuer. */
async function logIn(page) {
  const cookies = new Map();
  for (let url = new URL(page), hops = 0; hops < 10; hops++) {
    const form = url.pathname.startsWith('/interaction/') && { method: 'POST', body: 'user=ada' };
    const response = await fetch(url, {
      ...form,
      redirect: 'manual',
      headers: { cookie: [...cookies.values()].join('; ') },
    });
    for (const cookie of response.headers.getSetCookie())
      cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    if (!response.headers.has('location')) return response.text();
    url = new URL(response.headers.get('location'), url);
  }
}

test('a login through the browser is kept for the other commands, and a job does not wait for one', async (t) => {
  const issuer = await startIssuer();
  const orders = await startOrders(issuer.url);
  t.after(() => [orders, issuer].forEach(({ close }) => close()));
  const unattended = await mcpwright('list', '--url', orders.url);
  assert.deepEqual(
    [unattended.status, /--login.*\n.*--header/.test(unattended.stderr)],
    [3, true],
    unattended.stderr,
  );

  // With nothing on the PATH, no real browser opens.
  const child = spawn(process.execPath, [...COMMAND, 'call', 'whoami', '--login', '--url', orders.url], {
    env: { ...process.env, PATH: folder },
  });
  t.after(() => child.kill());
  const output = text(child.stdout);
  for await (const line of createInterface(child.stderr)) if (line.startsWith(issuer.url)) await logIn(line);
  assert.match(JSON.parse(await output).content[0].text, /^ada may/);
  assert.equal(statSync(join(process.env.XDG_CONFIG_HOME, 'mcpwright/tokens.json')).mode & 0o777, 0o600);

  assert.match((await mcpwright('list', '--url', orders.url)).stdout, /whoami/);
  assert.equal((await mcpwright('client', '--url', orders.url, '--out', newFile())).status, 0);
});
