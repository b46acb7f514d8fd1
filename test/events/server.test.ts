import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { HeaderMismatchError, InvalidParamsError, MetaKey } from 'mcpwright';
import { httpTransport } from 'mcpwright/client';
import {
  addEvent,
  ErrorCode,
  events,
  EXTENSION_ID,
  ForbiddenError,
  listEvents,
  ListEventsRequest,
  PollEventsRequest,
  subscribe,
} from 'mcpwright/events';
import { serveHttp } from 'mcpwright/node';
import { z } from 'zod';
import { collect, connect, gate, serve, testClient, testServer, tokenAuth, until } from '../support/pair.js';
import {
  ADA,
  eventServer,
  eventWorld,
  hook,
  MODES,
  pollOnce,
  posted,
  range,
  rawStream,
  read,
  startReceiver,
} from './world.js';

const numbersOf = ({ events }) => events.map(({ data }) => data.n);

async function pagesAfter(client, cursor, params) {
  const pages = [await pollOnce(client, { ...params, cursor })];
  while (pages.at(-1).hasMore && pages.length < 20)
    pages.push(await pollOnce(client, { ...params, cursor: pages.at(-1).cursor }));
  return pages;
}

describe('a declaration', () => {
  it('turns the extension on, and is listed with webhooks only to a caller who can have them', async (t) => {
    const server = testServer();
    const [anonymous, ada] = [connect(t, server), connect(t, server, { auth: ADA })];
    await assert.rejects(ada.request(ListEventsRequest, {}), { code: -32601 });
    addEvent(server, posted);
    addEvent(server, { name: 'hooked', delivery: ['webhook'] });
    assert.deepEqual((await ada.discover()).capabilities.extensions, {
      [EXTENSION_ID]: { listChanged: true },
    });
    const [type] = await collect(listEvents(ada));
    assert.deepEqual(type.delivery, MODES);
    assert.deepEqual(type.inputSchema.properties, { channel: { type: 'string' } });
    assert.deepEqual(type.payloadSchema.required, ['n', 'channel']);
    assert.deepEqual(
      (await collect(listEvents(anonymous))).map(({ delivery }) => delivery),
      [['poll', 'push']],
    );
    await assert.rejects(pollOnce(ada, { name: 'hooked' }), {
      code: ErrorCode.Unsupported,
      data: { feature: 'deliveryMode', value: 'poll' },
    });
    await assert.rejects(hook(anonymous, 'https://example.invalid/'), { code: ErrorCode.Forbidden });
    assert.throws(() => server.extend(events()), /before the first addEvent/);
  });

  it('is refused with the cause of each mistake', () => {
    const { server } = eventServer();
    const mistakes = [
      [posted, /already registered/],
      [{ name: 'a', scope: ['x'] }, /option "scope"/],
      [{ name: 'a', authorise: () => false }, /option "authorise"/],
      [{ name: 'a', delivery: [] }, /delivery must list/],
      [{ name: 'a', payload: z.string() }, /payload must be an object/],
      [
        { name: 'a', input: { type: 'object', properties: { x: { type: 'array', 'x-mcp-header': 'X' } } } },
        /x-mcp-header/,
      ],
    ];
    for (const [options, message] of mistakes) assert.throws(() => addEvent(server, options), message);
    assert.throws(() => events({ retryDelaysMs: [NaN] }), /retryDelaysMs/);
  });

  it('checks what is emitted, and sends only what the payload declares', async (t) => {
    const { handle, client, server } = await eventWorld(t);
    const { cursor } = await pollOnce(client);
    await assert.rejects(handle.emit({ n: 'one' }), /does not fit its payload:\n- n:/);
    await assert.rejects(handle.emit({ n: 1, text: 'é'.repeat(140_000) }), RangeError);
    await assert.rejects(handle.emit({ n: 1 }, { timestamp: 'yesterday' }), /not a date/);
    await assert.rejects(handle.emit({ n: 1 }, { eventId: 7 }), /eventId/);
    await assert.rejects(addEvent(server, { name: 'loose' }).emit(Promise.resolve({})), /must be an object/);
    await assert.rejects(
      addEvent(server, { name: 'plain', payload: { type: 'object' } }).emit({ n: NaN }),
      /NaN/,
    );
    await handle.emit({ n: 1, text: '"}\n\ndata: x', password: 'hunter2' });
    const { of } = await rawStream(client, { cursor });
    await until(() => of('event').length);
    assert.deepEqual(
      of('event').map(({ data }) => data),
      [{ n: 1, channel: 'general', text: '"}\n\ndata: x' }],
    );
    handle.remove();
    await assert.rejects(handle.emit({ n: 1 }), /has been removed/);
  });

  it('refuses arguments that do not fit, and a misspelled filter', async (t) => {
    const { client } = await eventWorld(t);
    await assert.rejects(pollOnce(client, { arguments: { channel: 7 } }), InvalidParamsError);
    await assert.rejects(pollOnce(client, { arguments: { chanel: 'ops' } }), /Did you mean "channel"/);
    await assert.rejects(pollOnce(client, { name: 'nothing' }), {
      code: ErrorCode.NotFound,
      data: { kind: 'event' },
    });
  });

  it('hides a type, or asks for its scopes', async (t) => {
    const { server } = eventServer({}, { visible: ({ auth }) => auth.id !== 'eve', scopes: ['read'] });
    const as = (id, ...scopes) => connect(t, server, { auth: { id, scopes } });
    assert.deepEqual(await collect(listEvents(as('eve', 'read'))), []);
    await assert.rejects(pollOnce(as('eve', 'read')), { code: ErrorCode.NotFound });
    const lacksScopes = { code: ErrorCode.Forbidden, data: { requiredScopes: ['read'] } };
    await assert.rejects(pollOnce(as('ada')), lacksScopes);
    await assert.rejects(hook(as('ada'), 'http://127.0.0.1:1/'), lacksScopes);
    await pollOnce(as('ada', 'read'));
  });

  it('refuses with Forbidden and a challenge for the scopes at once, over HTTP', async (t) => {
    const site = await startReceiver(t);
    const { server } = eventServer({ unsafeAllowOrigins: [site.origin] }, { scopes: ['read'] });
    const challenges = [];
    const client = testClient(
      t,
      httpTransport(await serve(t, server, { auth: tokenAuth }), {
        auth: {
          token: () => 'ada',
          challenged: async ({ status, wwwAuthenticate }) => !challenges.push([status, wwwAuthenticate]),
        },
      }),
    );
    for (const mode of MODES)
      await assert.rejects(subscribe(client, posted, {}, { mode, receiver: site.receiver }), ForbiddenError);
    assert.deepEqual(challenges, Array(3).fill([403, 'Bearer error="insufficient_scope", scope="read"']));
  });

  it('keeps the order of emits whose checks take different times', async (t) => {
    const { open: release, opened: released } = gate();
    const payload = z
      .object({ n: z.number() })
      .refine(async ({ n }) => (n === 0 && (await released), n !== 1));
    const { client, handle } = await eventWorld(t, {}, { payload });
    const { cursor } = await pollOnce(client);
    const emits = Promise.allSettled(range(4).map((n) => handle.emit({ n })));
    await pollOnce(client);
    release();
    assert.deepEqual(
      (await emits).map(({ status }) => status),
      ['fulfilled', 'rejected', 'fulfilled', 'fulfilled'],
    );
    assert.deepEqual(numbersOf(await pollOnce(client, { cursor })), [0, 2, 3]);
  });

  it('refuses data that no client could read, which would hold up every event after it', async (t) => {
    const { handle, client } = await eventWorld(t, {}, { payload: undefined });
    const { cursor } = await pollOnce(client);
    const nested = (depth) => JSON.parse(`${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`);
    await assert.rejects(handle.emit(nested(998)), /nests deeper/);
    await assert.rejects(handle.emit({ toJSON: () => 'text' }), /must be an object/);
    await assert.rejects(handle.emit({ n: NaN }), /NaN/);
    await handle.emit(nested(400));
    assert.equal((await pollOnce(client, { cursor })).events.length, 1);
  });

  it('tells once of an event on which match throws, however small the pages', async (t) => {
    const match = ({ n }) => n !== 2 || assert.fail();
    const { client, emit, server } = await eventWorld(t, {}, { match });
    const { cursor } = await pollOnce(client);
    await emit(range(4));
    const pages = await pagesAfter(client, cursor, { maxEvents: 1 });
    assert.deepEqual(pages.map(numbersOf), [[0], [1], [3]]);
    assert.deepEqual(
      [pages.map(({ truncated }) => truncated), server.errors.length],
      [[false, false, true], 1],
    );
  });

  for (const callback of ['match', 'transform']) {
    it(`survives a ${callback} that returns a rejected promise`, async (t) => {
      const { client, emit, server } = await eventWorld(t, {}, { [callback]: async () => assert.fail() });
      const { cursor } = await pollOnce(client);
      await emit([0]);
      assert.equal((await pollOnce(client, { cursor })).truncated, true);
      assert.match(server.errors[0].error.message, new RegExp(`${callback} .* returned a promise`));
    });
  }

  it('answers in pieces that a client takes, however large transform or a source makes the events', async (t) => {
    const text = 'x'.repeat(200_000);
    const all = range(200).map((n) => ({ eventId: `${n}`, data: { n, text } }));
    const source = (_, { cursor }) => ({
      events: cursor === 'start' ? all : [],
      cursor: cursor ? 'end' : 'start',
    });
    for (const type of [{ source }, { transform: (data) => ({ ...data, text }) }]) {
      const { open, emit } = await eventWorld(t, {}, type);
      const reader = read(await open('poll'));
      if (type.transform) await emit(range(200));
      assert.deepEqual(await reader.numbers(200), range(200));
    }
  });

  it('transforms for one subscriber without touching what another gets', async (t) => {
    const transform = (data, { channel }) => (channel ? Object.assign(data, { text: '…' }) : data);
    const { open, emit } = await eventWorld(t, {}, { transform });
    const readers = [read(await open('push', { channel: 'general' })), read(await open('push'))];
    await emit([0], { text: 'Secret' });
    for (const reader of readers) await reader.numbers(1);
    assert.deepEqual(
      readers.map(({ received }) => received[0].data.text),
      ['…', 'Secret'],
    );
  });

  for (const [fault, type] of Object.entries({
    'a match that throws': { match: ({ n }) => n === 1 || assert.fail() },
    'a match that waits': { match: ({ n }) => n === 1 || Promise.resolve(false) },
    'a transform that breaks the payload': { transform: (data) => (data.n === 1 ? data : {}) },
  })) {
    it(`logs ${fault}, and leaves a gap`, async (t) => {
      const { open, emit, server, warnings } = await eventWorld(t, {}, type);
      const reader = read(await open('push'));
      await emit([0, 1]);
      assert.deepEqual(await reader.numbers(1), [1]);
      assert.equal(server.errors.length, 1);
      assert.match(warnings.join(), /may have been missed/);
    });
  }

  it('tells a listener that asked when the types change', async (t) => {
    const { server, client, handle } = await eventWorld(t);
    const heard = [];
    const { accepted } = await client.listen(
      { eventsListChanged: true },
      { onNotification: ({ method }) => heard.push(method) },
    );
    assert.deepEqual(accepted, { eventsListChanged: true });
    handle.remove();
    addEvent(server, { name: 'other' });
    await until(() => heard.length);
    assert.deepEqual(heard, ['notifications/events/list_changed']);
  });

  it('mirrors arguments into headers in every mode, and refuses a request that lacks them', async (t) => {
    const { origin, receiver } = await startReceiver(t);
    const input = z.object({ channel: z.string().meta({ 'x-mcp-header': 'Channel' }) });
    const { server } = eventServer({ unsafeAllowOrigins: [origin] }, { input });
    const seen = new Map();
    server.use(
      (next) => (call) => (
        seen.set(call.method, [call.ctx.headers['mcp-name'], call.ctx.headers['mcp-param-channel']]),
        next(call)
      ),
    );
    const url = await serve(t, server, { auth: tokenAuth });
    const client = testClient(t, httpTransport(url, { headers: { authorization: 'Bearer ada' } }));
    await assert.rejects(pollOnce(client, { arguments: { channel: 'ops' } }), HeaderMismatchError);
    for (const mode of MODES)
      await (await subscribe(client, posted, { channel: 'ops' }, { mode, receiver })).close();
    for (const method of ['poll', 'stream', 'subscribe', 'unsubscribe'])
      assert.deepEqual(seen.get(`events/${method}`), [posted.name, 'ops']);
  });
});

describe('a stream', () => {
  it('confirms first, tags each message, and moves the cursor in its heartbeats', async (t) => {
    const { client, emit } = await eventWorld(t);
    const { notes, of } = await rawStream(client, { arguments: { channel: 'ops' }, heartbeatMs: 1 });
    await emit([0], { channel: 'ops' });
    await emit([1]);
    const { cursor } = await pollOnce(client);
    await until(() => of('heartbeat').at(-1)?.cursor === cursor);
    assert.deepEqual(
      notes.map(({ kind }) => kind).filter((kind) => kind !== 'heartbeat'),
      ['active', 'event'],
    );
    assert.deepEqual([notes[0].truncated, notes[0].heartbeatMs], [false, 1000]);
    assert.ok(notes.every(({ _meta }) => Number.isInteger(_meta[MetaKey.subscriptionId])));
  });

  it('ends with the reason when a schema changes under it', async (t) => {
    for (const [feature, change] of Object.entries({
      payloadSchema: { payload: z.object({ n: z.string() }) },
      inputSchema: { input: z.object({ channel: z.string() }) },
    })) {
      const { client, handle, server } = await eventWorld(t);
      const { ended, of } = await rawStream(client);
      handle.remove();
      addEvent(server, { ...posted, ...change });
      assert.equal((await ended).resultType, 'complete');
      const { code, data } = of('terminated')[0].error;
      assert.deepEqual([code, data], [ErrorCode.Unsupported, { feature, reason: 'schema_changed' }]);
    }
  });

  it('delivers nothing while its access cannot be checked, and then all of it', async (t) => {
    let isDown = false;
    const authorize = () => !isDown || Promise.reject(new Error('password=hunter2'));
    const { client, emit } = await eventWorld(t, { recheckMs: 20 }, { authorize });
    const { of } = await rawStream(client);
    isDown = true;
    await until(() => of('error').length);
    await emit([0]);
    await until(() => of('error').length > 1);
    assert.deepEqual(of('event'), []);
    assert.match(of('error')[0].error.message, /^Internal error \(reference \w+\)\.$/);
    isDown = false;
    await until(() => of('event').length);
  });

  it('does not hold up a shutdown while its authorize hangs', async (t) => {
    const { open: onHang, opened: hangs } = gate();
    let checks = 0;
    const authorize = () => checks++ === 0 || (onHang(), new Promise(() => {}));
    const { server } = eventServer({ recheckMs: 10 }, { authorize }, { shutdownTimeoutMs: 5000 });
    const serving = await serveHttp(server);
    const { ended } = await rawStream(testClient(t, httpTransport(serving.url)));
    await hangs;
    await serving.close();
    assert.equal((await ended).resultType, 'complete');
  });

  it('is no request in flight, and ends at shutdown', async (t) => {
    const { server } = eventServer({}, {}, { maxInFlight: 1 });
    const { url, close } = await serveHttp(server);
    const client = testClient(t, httpTransport(url));
    const streams = [await rawStream(client), await rawStream(client)];
    await pollOnce(client);
    await close();
    for (const { ended } of streams) assert.equal((await ended).resultType, 'complete');
  });
});

describe('a source', () => {
  /** An upstream that pages by fives, whatever it is asked for. */
  function upstream() {
    const state = { rows: [], first: 0, reads: 0 };
    state.source = async (_args, { cursor }) => {
      state.reads++;
      await state.before?.();
      if (cursor === undefined) return { events: [], cursor: String(state.rows.length) };
      const start = Math.max(Number(cursor), state.first);
      const rows = state.rows.slice(start, start + 5);
      const events = rows.map((n) => ({
        eventId: `row ${n}`,
        data: { n },
        timestamp: new Date(n < 0 ? 0 : Date.now()),
      }));
      const end = start + rows.length;
      return {
        events,
        cursor: String(end),
        hasMore: end < state.rows.length,
        truncated: start > Number(cursor),
      };
    };
    return state;
  }

  for (const mode of MODES) {
    it(`is read from its own cursor by ${mode}, with its gaps`, async (t) => {
      const table = upstream();
      table.rows.push(99);
      const { open, handle } = await eventWorld(t, {}, { source: table.source });
      let gaps = 0;
      const reader = read(await open(mode, {}, { onGap: () => gaps++ }));
      table.rows.push(...range(12));
      assert.deepEqual(await reader.numbers(12), range(12));
      assert.equal(gaps, 0);
      table.first = table.rows.push(12, 13, 14) - 1;
      assert.equal((await reader.numbers(13)).at(-1), 14);
      await until(() => gaps === 1);
      await assert.rejects(handle.emit({ n: 0 }), /has a source/);
    });
  }

  it('is cut to maxEvents inside its own page, and to maxAgeMs', async (t) => {
    const table = upstream();
    const { client } = await eventWorld(t, {}, { source: table.source });
    const start = await pollOnce(client);
    table.rows.push(-1, ...range(6));
    const pages = [];
    for (
      let page = { ...start, hasMore: true };
      page.hasMore;
      pages.push(page.events.map(({ data }) => data.n))
    )
      page = await client.request(PollEventsRequest, {
        name: posted.name,
        cursor: page.cursor,
        maxEvents: 2,
      });
    assert.deepEqual(pages, [[-1, 0], [1, 2], [3], [4, 5]]);
    const recent = await pollOnce(client, { cursor: start.cursor, maxAgeMs: 600_000 });
    assert.deepEqual([recent.events[0].data.n, recent.truncated], [0, true]);
    assert.equal((await pollOnce(client, { cursor: 'not ours' })).truncated, true);
  });

  it('gets past an id that a page holds twice', async (t) => {
    const events = [0, 0, 1, 2].map((n) => ({ eventId: `${n}`, data: { n } }));
    const source = (_, { cursor }) => (cursor ? { events, cursor: 'end' } : { events: [], cursor: 'start' });
    const { client } = await eventWorld(t, {}, { source });
    const pages = await pagesAfter(client, (await pollOnce(client)).cursor, { maxEvents: 1 });
    assert.deepEqual(pages.map(numbersOf), [[0], [1], [2]]);
  });

  for (const mode of ['push', 'webhook']) {
    it(`is left alone for its nextPollMs, by ${mode}`, async (t) => {
      let [reads, checks] = [0, 0];
      const source = () => ({
        events: [{ eventId: `${++reads}`, data: { n: reads } }],
        cursor: `${reads}`,
        nextPollMs: 600_000,
      });
      const { open } = await eventWorld(t, { recheckMs: 10 }, { source, authorize: () => ++checks > 0 });
      read(await open(mode));
      await until(() => checks > 6);
      // A webhook's job reads once more after the request that made it.
      assert.equal(reads, mode === 'push' ? 1 : 2);
    });
  }

  for (const mode of MODES) {
    it(`has no event dropped for its age once the backlog is read, by ${mode}`, async (t) => {
      const table = upstream();
      const { open, client } = await eventWorld(t, {}, { source: table.source });
      const { cursor } = await pollOnce(client);
      table.rows.push(0);
      const reader = read(await open(mode, {}, { cursor, maxAgeMs: 600_000, onGap: assert.fail }));
      await reader.numbers(1);
      table.rows.push(-1, 1);
      assert.deepEqual((await reader.numbers(3)).toSorted(), [-1, 0, 1]);
    });
  }

  it('does not hold up a shutdown when it hangs on a webhook', async (t) => {
    const table = upstream();
    const { open, client } = await eventWorld(t, {}, { source: table.source });
    await open('webhook');
    const { open: onHang, opened: hangs } = gate();
    table.before = () => (onHang(), new Promise(() => {}));
    await hangs;
    await assert.doesNotReject(client.close());
  });

  it('keeps its stream alive while it hangs, and is not read once the client has left', async (t) => {
    const table = upstream();
    let signal;
    const source = (args, request) => ((signal = request.signal), table.source(args, request));
    const { client } = await eventWorld(t, {}, { source });
    const { of } = await rawStream(client, { heartbeatMs: 1000 });
    const { open, opened } = gate();
    table.before = () => opened;
    await until(() => of('heartbeat').length);
    const closing = client.close();
    await until(() => signal.aborted);
    const { reads } = table;
    open();
    await closing;
    assert.equal(table.reads, reads);
  });
});
