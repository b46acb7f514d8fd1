import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { describe, it } from 'node:test';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import express from 'express';
import { LocalError } from 'mcpwright';
import {
  EventNotification,
  EventsActiveNotification,
  EXTENSION_ID,
  listEvents,
  ListEventsRequest,
  NotFoundError,
  PollEventsRequest,
  StreamEventsRequest,
  subscribe,
  webhookReceiver,
} from 'mcpwright/events';
import { httpTransport, serveHttp, stdioTransport } from 'mcpwright/node';
import { z } from 'zod';
import { MemoryStore } from '../../runtime/extensions/events/server/memory-store.js';
import { aborted, collect, connect, gate, testClient, testServer, until } from '../support/pair.js';
import { ADA, eventServer, eventWorld, listen, MODES, posted, range, read, startReceiver } from './world.js';

const occurrence = (n) => ({
  eventId: `e${n}`,
  name: 'odd',
  timestamp: new Date(0).toISOString(),
  data: { n },
});

/** A server whose methods the test writes by hand. */
function handWritten(types = [{ name: 'odd', delivery: ['push', 'poll'] }]) {
  const server = testServer();
  server.addExtension(EXTENSION_ID);
  server.handle(ListEventsRequest, () => ({ events: types }));
  return server;
}

describe('subscribing', () => {
  it('chooses the best mode that both sides have', async (t) => {
    const { open, client } = await eventWorld(t);
    assert.equal((await open()).mode, 'webhook');
    assert.equal((await subscribe(client, posted.name)).mode, 'push');
    assert.equal((await (await eventWorld(t, {}, { delivery: ['poll'] })).open()).mode, 'poll');
    const hooked = await eventWorld(t, {}, { delivery: ['webhook'] });
    await assert.rejects(subscribe(hooked.client, posted), {
      code: 'unsupported',
      message: /offered by webhook.*push, poll/,
    });
  });

  it('names each first mistake', async (t) => {
    const { client } = await eventWorld(t);
    await assert.rejects(subscribe(client, 'nothing'), NotFoundError);
    await assert.rejects(subscribe(client, { name: posted.name, arguments: {} }), /arguments come after/);
    await assert.rejects(subscribe(client, posted, {}, { mode: 'webhook' }), /needs the option receiver/);
    await assert.rejects(subscribe(client, posted, { channel: 7 }), /Invalid arguments/);
    await assert.rejects(subscribe(client, posted, {}, { signal: AbortSignal.abort() }), { code: 'aborted' });
    const plain = testServer();
    const methods = [];
    plain.use((next) => (call) => (methods.push(call.method), next(call)));
    await assert.rejects(subscribe(connect(t, plain), posted), { code: 'unsupported' });
    assert.deepEqual(methods, ['server/discover']);
  });

  it('leaves a type with a bad header annotation out of the list', async (t) => {
    const inputSchema = { type: 'object', properties: { x: { type: 'string', 'x-mcp-header': 'a b' } } };
    const server = handWritten([
      { name: 'bad', delivery: ['poll'], inputSchema },
      { name: 'good', delivery: ['poll'] },
    ]);
    const warnings = [];
    const listed = await collect(
      listEvents(connect(t, server, { onWarning: (text) => warnings.push(text) })),
    );
    assert.deepEqual(
      listed.map(({ name }) => name),
      ['good'],
    );
    assert.match(warnings[0], /"bad" was left out/);
  });

  it('closes when its iterator is returned, even before or while it waits', async (t) => {
    const { open, server } = await eventWorld(t);
    let unsubscribes = 0;
    server.use((next) => (call) => ((unsubscribes += call.method === 'events/unsubscribe'), next(call)));
    for (const waits of [false, true]) {
      const iterator = (await open('webhook'))[Symbol.asyncIterator]();
      const before = unsubscribes;
      const next = waits ? iterator.next() : undefined;
      const returned = iterator.return();
      await until(() => unsubscribes > before);
      assert.equal((await (next ?? returned)).done, true);
    }
  });

  it('throws on data that does not fit its own definition', async (t) => {
    const { client, emit } = await eventWorld(t);
    const reader = read(
      await subscribe(client, { ...posted, payload: z.object({ n: z.number().positive() }) }),
    );
    await emit([1, -1]);
    const error = await reader.ended;
    assert.deepEqual([reader.received.length, error.code, error.cause.data.n], [1, 'invalid-response', -1]);
  });

  for (const mode of MODES) {
    it(`ends the loop quietly at an abort, and when the client closes, by ${mode}`, async (t) => {
      const { open, client } = await eventWorld(t);
      const stop = new AbortController();
      const [first, second] = [read(await open(mode, {}, { signal: stop.signal })), read(await open(mode))];
      stop.abort();
      assert.equal(await first.ended, undefined);
      await client.close();
      assert.equal(await second.ended, undefined);
    });

    it(`holds back the server for a slow reader, and loses nothing, by ${mode}`, async (t) => {
      const { open, emit, site, client } = await eventWorld(t);
      let arrived = 0;
      site.intercept = () => void arrived++;
      client.use((next) => async (call) => {
        if (call.options.headers?.other) return next(call);
        const onNotification = (note) => (arrived++, call.options.onNotification(note));
        const result = await next({ ...call, options: { ...call.options, onNotification } });
        if (call.method === PollEventsRequest.method) arrived += result.events.length;
        return result;
      });
      const subscription = await open(mode, {}, { onGap: assert.fail });
      await emit(range(2000));
      await until(() => arrived >= 1000);
      // By the time another reader has had them all, this one could have too.
      await read(
        await open('push', {}, { cursor: subscription.cursor, headers: { other: 'reader' } }),
      ).numbers(2000);
      assert.ok(arrived < 1300, `${arrived} have arrived`);
      assert.deepEqual(await read(subscription).numbers(2000), range(2000));
    });
  }
});

it('keeps the digits of a number that a double cannot hold, in every mode', async (t) => {
  const text = JSON.stringify({ ...occurrence(0), name: posted.name }).replace(
    '"n":0',
    '"n":9007199254740993',
  );
  const entries = [{ position: '1-1', text }];
  // This log has what a producer in another language might have written.
  const backend = (info) =>
    Object.assign(new MemoryStore(info), {
      read: async (_, after) => ({ entries: after === '1-1' ? [] : entries, head: '1-1' }),
    });
  const { client, site } = await eventWorld(t, { backend });
  for (const mode of MODES) {
    const reader = read(
      await subscribe(client, posted.name, {}, { mode, receiver: site.receiver, cursor: '0-0' }),
    );
    assert.deepEqual(await reader.numbers(1), ['9007199254740993'], mode);
  }
});

it('streams and polls several subscriptions over stdio', async (t) => {
  const args = ['--import', 'tsx', fileURLToPath(new URL('stdio-server.ts', import.meta.url))];
  const client = testClient(t, stdioTransport({ command: process.execPath, args }));
  const open = async (mode, channel) =>
    read(await subscribe(client, posted, { channel }, { mode, minPollMs: 5 }));
  const readers = [await open('push', 'even'), await open('push', 'odd'), await open('poll', 'odd')];
  await client.callTool('post');
  const [even, odd] = [0, 1].map((rest) => range(3000).filter((n) => n % 2 === rest));
  assert.deepEqual(await Promise.all(readers.map((reader) => reader.numbers(1500))), [even, odd, odd]);
});

describe('after a break', () => {
  for (const mode of ['poll', 'push']) {
    it(`resumes by ${mode}, and tells of a gap only when the server has lost its log`, async (t) => {
      const { server, emit } = eventServer();
      let serving = await serveHttp(server);
      t.after(() => serving.close());
      const port = Number(new URL(serving.url).port);
      const client = testClient(t, httpTransport(serving.url), { onWarning() {} });
      let gaps = 0;
      const reader = read(await subscribe(client, posted, {}, { mode, minPollMs: 5, onGap: () => gaps++ }));
      await serving.close();
      await emit([0, 1]);
      serving = await serveHttp(server, { port });
      assert.deepEqual([await reader.numbers(2), gaps], [[0, 1], 0]);

      await serving.close();
      const successor = eventServer();
      await successor.emit([2]);
      serving = await serveHttp(successor.server, { port });
      assert.deepEqual([await reader.numbers(3), gaps], [[0, 1, 2], 1]);
    });
  }

  it('reopens a stream that has missed its heartbeats, and tells of a gap where the type cannot replay', async (t) => {
    const server = handWritten();
    const cursors = [];
    server.handle(StreamEventsRequest, async ({ cursor }, ctx) => {
      await ctx.notify(
        new EventsActiveNotification({ heartbeatMs: cursors.push(cursor) === 1 ? 1 : 60_000 }),
      );
      for (const n of range(cursors.length)) await ctx.notify(new EventNotification(occurrence(n)));
      await aborted(ctx.signal);
      return {};
    });
    let gaps = 0;
    const reader = read(
      await subscribe(connect(t, server), 'odd', {}, { onGap: () => gaps++, onCursor: assert.fail }),
    );
    assert.deepEqual([await reader.numbers(2), cursors, gaps], [[0, 1], [null, null], 1]);
  });

  it('does not back off further while polls succeed in between, as with one dead replica', async (t) => {
    const server = handWritten();
    let polls = 0;
    server.handle(PollEventsRequest, () => (++polls % 2 ? { events: [], cursor: 'same' } : assert.fail()));
    const warnings = [];
    const client = connect(t, server, { onWarning: (text) => warnings.push(text) });
    await subscribe(client, 'odd', {}, { mode: 'poll', minPollMs: 1 });
    await until(() => polls > 10);
    assert.deepEqual(warnings, []);
  });

  it('polls where a stream never opens, and in no tight loop', async (t) => {
    const server = handWritten();
    server.handle(StreamEventsRequest, (_, ctx) => aborted(ctx.signal).then(() => ({})));
    const { open, opened } = gate();
    let polls = 0;
    server.handle(PollEventsRequest, () => {
      if (++polls === 2) open();
      return { events: [], cursor: 'same', hasMore: true, nextPollMs: 0 };
    });
    const client = connect(t, server, { idleTimeoutMs: 1000 });
    assert.equal((await subscribe(client, 'odd', {}, { minPollMs: 600_000 })).mode, 'poll');
    await opened;
    await client.discover();
    assert.equal(polls, 2);
    await assert.rejects(subscribe(client, 'odd', {}, { mode: 'push' }), LocalError);
  });
});

describe('a receiver', () => {
  it('keeps a short-lived subscription alive, and unsubscribes at its close', async (t) => {
    const { open, emit, server } = await eventWorld(t, { maxTtlMs: 600 });
    const methods = [];
    server.use((next) => (call) => (methods.push(call.method), next(call)));
    const subscription = await open('webhook', {}, { onGap: assert.fail });
    const reader = read(subscription);
    await until(() => methods.filter((method) => method === 'events/subscribe').length > 3);
    await emit([0]);
    await reader.numbers(1);
    await subscription.close();
    assert.equal(methods.at(-1), 'events/unsubscribe');
  });

  it('serves two identical subscriptions, and two servers', async (t) => {
    const { origin, receiver } = await startReceiver(t);
    const worlds = range(2).map(() => eventServer({ unsafeAllowOrigins: [origin] }));
    const [one, two] = worlds.map(({ server }) => connect(t, server, { auth: ADA }));
    const readers = [];
    for (const client of [one, one, two])
      readers.push(read(await subscribe(client, posted, {}, { receiver })));
    await Promise.all(worlds.map(({ emit }, n) => emit([n])));
    assert.deepEqual(await Promise.all(readers.map((reader) => reader.numbers(1))), [[0], [0], [1]]);
  });

  it('gets again what an earlier process acknowledged and never handled', async (t) => {
    const { open, emit, site, server, client } = await eventWorld(t);
    let posts = 0;
    const { cursor } = await open('webhook');
    site.intercept = () => void posts++;
    await emit(range(3));
    await until(() => posts === 3);
    const successor = connect(t, server, { auth: ADA });
    await client.close();
    site.receiver = webhookReceiver({ url: `${site.origin}/hooks` });
    const reader = read(await subscribe(successor, posted, {}, { cursor, receiver: site.receiver }));
    assert.deepEqual(await reader.numbers(3), range(3));
  });

  it('takes only what is signed, recent and well formed', async (t) => {
    const { open, site, server } = await eventWorld(t);
    let secret, id;
    server.use((next) => async (call) => {
      const result = await next(call);
      if (call.method === 'events/subscribe') [secret, id] = [call.params.delivery.secret, result.id];
      return result;
    });
    let gaps = 0;
    const reader = read(await open('webhook', {}, { onGap: () => gaps++ }));
    async function post(body, { key = secret, ageSeconds = 0, ...others } = {}) {
      const time = String(Math.floor(Date.now() / 1000) - ageSeconds);
      const mac = createHmac('sha256', Buffer.from(key.slice(6), 'base64'))
        .update(`msg_1.${time}.${body}`)
        .digest('base64');
      const headers = {
        'webhook-id': 'msg_1',
        'webhook-timestamp': time,
        'webhook-signature': `v1,old v1,${mac}`,
        'x-mcp-subscription-id': id,
        ...others,
      };
      return (await site.receiver.fetch(new Request(site.origin, { method: 'POST', headers, body }))).status;
    }
    const event = JSON.stringify(occurrence(0), null, 2);
    assert.equal(await post(event, { key: 'whsec_AAAA' }), 401);
    assert.equal(await post(event, { ageSeconds: 400 }), 401);
    assert.equal(await post(event, { 'x-mcp-subscription-id': 'unknown' }), 503);
    assert.equal(await post(event, { 'webhook-id': '' }), 400);
    assert.equal(await post('{"type":"verification","challenge":"x"}', { key: 'whsec_AAAA' }), 401);
    for (const body of ['{', 'null', '{"type":"new"}', '{"eventId":"e"}'])
      assert.equal(await post(body), 400);
    assert.equal(await post(' '.repeat(300_000)), 413);
    assert.equal((await fetch(`${site.origin}/hooks`)).status, 405);
    for (const body of ['{"type":"gap"}', event, '{"type":"gap"}', event, JSON.stringify(occurrence(1))])
      assert.equal(await post(body), 204);
    assert.deepEqual([await reader.numbers(2), gaps], [[0, 1], 1]);
  });

  it('works in Express, and says so when a parser has taken the body', async (t) => {
    const app = express();
    const origin = await listen(t, app);
    const { server, emit } = eventServer({ unsafeAllowOrigins: [origin] });
    const receiver = webhookReceiver({ url: `${origin}/raw` });
    app.post('/raw', express.raw({ type: '*/*' }), receiver.listener);
    app.post('/parsed', express.json(), receiver.listener);
    const reader = read(await subscribe(connect(t, server, { auth: ADA }), posted, {}, { receiver }));
    await emit([0]);
    await reader.numbers(1);
    const response = await fetch(`${origin}/parsed`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: '{}',
    });
    assert.match(await response.text(), /ahead of the parser/);
  });
});

it("adds neither the server nor the webhooks' code to a page's bundle", async () => {
  const contents = `export { subscribe, listEvents, defineEvent } from 'mcpwright/events';`;
  const options = { bundle: true, format: 'esm', platform: 'browser', write: false, metafile: true };
  const { metafile } = await build({ ...options, stdin: { contents, resolveDir: process.cwd() } });
  const used = Object.entries(Object.values(metafile.outputs)[0].inputs).filter(
    ([, { bytesInOutput }]) => bytesInOutput > 0,
  );
  assert.ok(used.some(([file]) => file.endsWith('client/push.ts')));
  assert.deepEqual(
    used.map(([file]) => file).filter((file) => /\/server\/|webhook/.test(file)),
    [],
  );
});
