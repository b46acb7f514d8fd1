// The server's side of a webhook's safety. Every connection goes to a listener of the test's own on loopback.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHmac } from 'node:crypto';
import dns from 'node:dns';
import { once } from 'node:events';
import https from 'node:https';
import { describe, it } from 'node:test';
import { InvalidParamsError } from 'mcpwright';
import { ErrorCode } from 'mcpwright/events';
import { isPublicAddress } from '../../runtime/extensions/events/server/webhooks/addresses.js';
import { Poster } from '../../runtime/extensions/events/server/webhooks/post.js';
import { connect, until } from '../support/pair.js';
import { findProgram } from '../support/programs.js';
import { ADA, eventServer, hook, listen, range, SECRET, startEndpoint } from './world.js';

const openssl = findProgram('openssl');
const secretOf = (bytes, fill = 1) => `whsec_${Buffer.alloc(bytes, fill).toString('base64')}`;
const failure = (reason) => ({ code: ErrorCode.CallbackEndpoint, data: { reason } });

function signatureOf({ headers, text }, secret) {
  const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${text}`;
  return `v1,${createHmac('sha256', Buffer.from(secret.slice(6), 'base64'))
    .update(signed)
    .digest('base64')}`;
}

function worldFor(t, origins, { auth = ADA, ...settings } = {}) {
  const world = eventServer({ unsafeAllowOrigins: origins, ...settings });
  return { ...world, client: connect(t, world.server, { auth }) };
}

describe('addresses, as values', () => {
  it('passes only public ones', () => {
    const special = [
      ...[
        '0.0.0.0',
        '10.255.255.255',
        '100.64.0.0',
        '100.127.255.255',
        '127.0.0.1',
        '169.254.0.1',
        '172.16.0.0',
        '172.31.255.255',
      ],
      ...[
        '192.0.0.8',
        '192.0.2.1',
        '192.88.99.1',
        '192.168.0.1',
        '198.19.0.1',
        '198.51.100.1',
        '203.0.113.1',
        '224.0.0.1',
        '255.255.255.255',
      ],
      ...[
        '::',
        '::1',
        '::ffff:127.0.0.1',
        '::ffff:a00:1',
        '0:0:0:0:0:ffff:a00:1',
        '64:ff9b::a00:1',
        '100::1',
        '2001::1',
        '2001:1ff::1',
      ],
      ...[
        '2001:db8::1',
        '2001:0DB8::1',
        '2002:a00:1::',
        '3fff::1',
        '5f00::1',
        'fc00::1',
        'fd12::1',
        'fe80::1%eth0',
        'ff02::1',
        '',
        'name',
      ],
    ];
    assert.deepEqual(special.filter(isPublicAddress), []);
    const beside = [
      '9.255.255.255',
      '11.0.0.0',
      '100.63.255.255',
      '100.128.0.0',
      '172.15.255.255',
      '172.32.0.0',
      '223.255.255.255',
      '2001:200::1',
      '2a00::1',
    ];
    assert.deepEqual(beside.filter(isPublicAddress), beside);
  });

  it('refuses a URL by its text, however the address is spelled', () => {
    const poster = new Poster();
    const hosts = [
      'localhost',
      '127.1',
      '0x7f000001',
      '2130706433',
      '012.0.0.1',
      '10.0.0.1.',
      '[::1]',
      '[::ffff:10.0.0.1]',
    ];
    for (const host of hosts)
      assert.throws(() => poster.checkUrl(`https://${host}/`), /public address/, host);
    assert.throws(() => poster.checkUrl('http://example.com/'), /must use HTTPS/);
    assert.throws(() => poster.checkUrl('https://ada:pw@example.com/'), /user name/);
    assert.throws(() => poster.checkUrl('/hooks'), /not a URL/);
    assert.equal(poster.checkUrl('https://example.com/hooks').pathname, '/hooks');
  });
});

describe('the way out', () => {
  it('refuses loopback by default, by its address and under a name that resolves to it', async (t) => {
    const endpoint = await startEndpoint(t);
    const { client } = worldFor(t, []);
    await assert.rejects(hook(client, endpoint.url), InvalidParamsError);
    await assert.rejects(hook(client, endpoint.url.replace('http:', 'https:')), InvalidParamsError);
    const lookup = t.mock.method(dns.promises, 'lookup', async () => [{ address: '127.0.0.1', family: 4 }]);
    const named = `https://hooks.invalid:${new URL(endpoint.url).port}`;
    await assert.rejects(hook(client, `${named}/`), failure('connection_refused'));
    assert.equal(lookup.mock.callCount(), 1);
    // Once it is allowed, the same URL gets as far as the handshake, which a plain listener fails.
    await assert.rejects(hook(worldFor(t, [named]).client, `${named}/`), failure('tls_error'));
    assert.deepEqual(endpoint.challenges, []);
  });

  it('connects to the address that it looked up, and names the host in the request', async (t) => {
    const endpoint = await startEndpoint(t);
    t.mock.method(dns.promises, 'lookup', async () => [{ address: '127.0.0.1', family: 4 }]);
    const host = `hooks.invalid:${new URL(endpoint.url).port}`;
    await hook(worldFor(t, [`http://${host}`]).client, `http://${host}/hooks`);
    assert.equal(endpoint.challenges[0].headers.host, host);
  });

  it("checks the certificate against the URL's name", { skip: openssl.skip }, async (t) => {
    const subject = ['-subj', '/CN=hooks.invalid', '-addext', 'subjectAltName=DNS:hooks.invalid'];
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', '-'];
    const pem = execFileSync(openssl.path, ['req', '-x509', '-days', '1', ...key, ...subject], {
      stdio: 'pipe',
    });
    const names = [];
    const secure = https.createServer({ key: pem, cert: pem }, async (request, response) => {
      names.push(request.socket.servername);
      response.end(Buffer.concat(await request.toArray()));
    });
    await once(secure.listen(0, '127.0.0.1'), 'listening');
    t.after(() => (secure.close(), secure.closeAllConnections()));
    const [named, misnamed] = ['hooks', 'other'].map(
      (name) => `https://${name}.invalid:${secure.address().port}`,
    );
    t.mock.method(dns.promises, 'lookup', async () => [{ address: '127.0.0.1', family: 4 }]);
    const { client } = worldFor(t, [named, misnamed]);
    await assert.rejects(hook(client, named), failure('tls_error'));
    const { request } = https;
    t.mock.method(https, 'request', (options) => request({ ...options, ca: pem }));
    await assert.rejects(hook(client, misnamed), failure('tls_error'));
    await hook(client, named);
    assert.deepEqual(names, ['hooks.invalid']);
  });

  it('follows no redirect', async (t) => {
    const target = await startEndpoint(t);
    const origin = await listen(t, (_, response) => response.writeHead(307, { location: target.url }).end());
    await assert.rejects(
      hook(worldFor(t, [origin, target.origin]).client, origin),
      failure('challenge_failed'),
    );
    assert.deepEqual(target.challenges, []);
  });
});

describe('verification', () => {
  it('asks once for each caller and URL', async (t) => {
    const endpoint = await startEndpoint(t);
    const { client, server } = worldFor(t, [endpoint.origin]);
    const ids = await Promise.all(
      ['a', 'b', 'a'].map(
        async (channel) => (await hook(client, endpoint.url, { arguments: { channel } })).id,
      ),
    );
    assert.deepEqual([ids[0] === ids[2], ids[0] === ids[1], endpoint.challenges.length], [true, false, 1]);
    const bob = await hook(connect(t, server, { auth: { id: 'bob', scopes: [] } }), endpoint.url, {
      arguments: { channel: 'a' },
    });
    assert.notEqual(bob.id, ids[0]);
    const challenge = endpoint.challenges[1];
    assert.equal(challenge.headers['x-mcp-subscription-id'], bob.id);
    assert.equal(challenge.headers['webhook-signature'], signatureOf(challenge, SECRET));
    assert.match(challenge.headers['webhook-id'], /^msg_verification_[\w-]+$/);
  });

  it('passes on nothing of a wrong answer, and soon stops asking', async (t) => {
    const answers = ['Private text', '{"challenge":"wrong"}', '{}', 'x'.repeat(1_000_000)];
    let asked = 0;
    const origin = await listen(t, (_, response) => response.end(answers[asked++ % answers.length]));
    const { client } = worldFor(t, [origin]);
    for (const n of range(30))
      await assert.rejects(hook(client, `${origin}/${n}`), {
        ...failure('challenge_failed'),
        message: 'The webhook URL did not answer its challenge.',
      });
    await assert.rejects(
      hook(client, origin),
      ({ code, data }) => code === ErrorCode.ResourceExhausted && data.retryAfterMs > 0,
    );
    assert.equal(asked, 30);
  });

  it('names a connection that is dropped', async (t) => {
    const origin = await listen(t, (request) => request.socket.destroy());
    await assert.rejects(hook(worldFor(t, [origin]).client, origin), failure('connection_refused'));
  });
});

describe('a subscription', () => {
  it('takes only a proper secret, and never repeats it', async (t) => {
    const endpoint = await startEndpoint(t);
    const { client } = worldFor(t, [endpoint.origin]);
    for (const secret of [
      '',
      'whsec_',
      secretOf(23),
      secretOf(65),
      secretOf(32).slice(6),
      `${secretOf(30)} `,
      'whsec_' + '-'.repeat(44),
    ])
      await assert.rejects(hook(client, endpoint.url, { secret }), {
        code: -32602,
        message: /^The webhook secret must be "whsec_", followed/,
      });
    for (const secret of [secretOf(24), secretOf(64)]) await hook(client, endpoint.url, { secret });
    await assert.rejects(
      hook(client, endpoint.url, { arguments: { channel: 'x'.repeat(20_000) } }),
      /16384 characters/,
    );
  });

  it('signs each delivery, and with both secrets after a rotation', async (t) => {
    const endpoint = await startEndpoint(t);
    const { client, handle } = worldFor(t, [endpoint.origin]);
    const { id } = await hook(client, endpoint.url);
    await handle.emit({ n: 0, text: 'naïve 🙂' }, { eventId: 'not\r\nheader-safe' });
    const first = await until(() => endpoint.posts[0]);
    assert.deepEqual(
      [first.method, first.headers['content-type'], first.headers['x-mcp-subscription-id']],
      ['POST', 'application/json', id],
    );
    assert.match(first.headers['webhook-id'], /^[\w-]{32,}$/);
    assert.equal(first.headers['webhook-signature'], signatureOf(first, SECRET));
    await hook(client, endpoint.url, { secret: secretOf(32, 9) });
    await handle.emit({ n: 1 });
    const second = await until(() => endpoint.posts[1]);
    assert.equal(
      second.headers['webhook-signature'],
      [secretOf(32, 9), SECRET].map((secret) => signatureOf(second, secret)).join(' '),
    );
  });

  it('is granted what was asked, within the limit and the life of the token', async (t) => {
    const endpoint = await startEndpoint(t);
    async function minutes(ttlMs, auth) {
      const { refreshBefore } = await hook(worldFor(t, [endpoint.origin], { auth }).client, endpoint.url, {
        ttlMs,
      });
      return Math.round((Date.parse(refreshBefore) - Date.now()) / 60_000);
    }
    assert.deepEqual(
      [await minutes(120_000), await minutes(undefined), await minutes(null), await minutes(1e12)],
      [2, 10, 10, 10],
    );
    assert.equal(await minutes(null, { ...ADA, expiresAt: Date.now() + 180_000 }), 3);
  });
});
