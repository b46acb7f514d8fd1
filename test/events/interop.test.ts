// The official SDK on the other side, over HTTP, in every mode and with both kinds of event type.
import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { EventsClientExtension } from '@modelcontextprotocol/client/ext/events';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { EventsError, EventsExtension } from '@modelcontextprotocol/server/ext/events';
import { nodeWebhookSender } from '@modelcontextprotocol/server/ext/events/node';
import { ForbiddenError, listEvents, subscribe } from 'mcpwright/events';
import { httpTransport } from 'mcpwright/node';
import { z } from 'zod';
import { collect, serve, testClient, tokenAuth, until } from '../support/pair.js';
import { eventServer, inChannel, listen, MODES, posted, range, read, startReceiver } from './world.js';

const input = z.object({ channel: z.string().meta({ 'x-mcp-header': 'Channel' }) });
const OPS = { channel: 'ops' };
const sorted = (events) => events.map(({ data }) => data.n).sort((a, b) => a - b);

/** An upstream, in the shape that both SDKs take. */
function rowsAfter(rows, cursor) {
  const events = rows.slice(cursor ?? rows.length).map((data) => ({ eventId: `row${data.n}`, data }));
  return { events, cursor: String(rows.length) };
}

describe('the official client with our server', () => {
  async function worldOf(t, kind, settings) {
    const origin = await listen(t, (request, response) => receive(request, response));
    const state = { isAllowed: true, rows: [], errors: [] };
    const source = kind === 'read' ? (_, { cursor }) => rowsAfter(state.rows, cursor) : undefined;
    const { server, emit } = eventServer(
      { unsafeAllowOrigins: [origin], recheckMs: 50, ...settings },
      { input, source, authorize: () => state.isAllowed },
    );
    const events = new EventsClientExtension({ webhook: { url: `${origin}/hooks` }, pollIntervalFloorMs: 5 });
    const receive = toNodeHandler({ fetch: events.createWebhookHandler() });
    const client = new Client(
      { name: 'official', version: '1.0.0' },
      { versionNegotiation: { mode: 'auto' }, extensions: [events] },
    );
    client.onerror = (error) => state.errors.push(error);
    t.after(() => client.close());
    const url = new URL(await serve(t, server, { auth: tokenAuth }));
    await client.connect(
      new StreamableHTTPClientTransport(url, { requestInit: { headers: { authorization: 'Bearer ada' } } }),
    );
    const add = (numbers, data = OPS) =>
      source ? state.rows.push(...numbers.map((n) => ({ n, ...data }))) : emit(numbers, data);
    const open = (delivery, options) =>
      events.subscribe({ name: posted.name, arguments: OPS, delivery, ...options });
    return { state, events, add, open };
  }

  for (const mode of MODES) {
    for (const kind of ['emitted', 'read']) {
      it(`gets ${kind} events by ${mode}, resumes, and hears that access is lost`, async (t) => {
        const { state, events, add, open } = await worldOf(t, kind);
        assert.deepEqual((await events.list()).events[0].delivery, MODES);
        const first = await open(mode);
        const reader = read(first);
        await add([99], { channel: 'other' });
        await add(range(20));
        await reader.numbers(20);
        assert.deepEqual([first.deliveryMode, sorted(reader.received)], [mode, range(20)]);
        await first.cancel();

        await add([20]);
        const resumed = read(await open(mode, { cursor: first.cursor, onGap: assert.fail }));
        await until(() => sorted(resumed.received).includes(20));
        assert.deepEqual(state.errors, []);
        state.isAllowed = false;
        assert.equal((await resumed.ended).kind, 'forbidden');
      });
    }

    it(`is told of a gap by ${mode}`, async (t) => {
      const { open } = await worldOf(t, 'emitted');
      const gaps = [];
      read(await open(mode, { cursor: 'from before a restart', onGap: (cursor) => gaps.push(cursor) }));
      await until(() => gaps.length);
    });
  }
});

describe('our client with the official server', () => {
  async function worldOf(t, kind) {
    const { origin, receiver } = await startReceiver(t);
    const errors = [];
    const events = new EventsExtension({
      webhookTtlMs: 60_000,
      webhookSender: nodeWebhookSender(),
      trustedOrigins: [origin],
      getPrincipal: () => 'ada',
      checkIntervalMs: 10,
      defaultNextPollMs: 10,
      onerror: (error) => errors.push(error),
    });
    const rows = [];
    const feed =
      kind === 'read'
        ? { check: (_ctx, _args, cursor) => rowsAfter(rows, cursor) }
        : {
            emitOnly: true,
            replay: kind === 'emitted',
            match: (_ctx, { data }, args) => inChannel(data, args),
          };
    const handle = events.registerEvent(posted.name, {
      inputSchema: input,
      payloadSchema: posted.payload,
      ...feed,
    });
    const handler = createMcpHandler(
      () => new McpServer({ name: 'official', version: '1.0.0' }, { extensions: [events] }),
    );
    const client = testClient(t, httpTransport(await listen(t, toNodeHandler(handler))));
    t.after(() => handle.remove());
    async function add(numbers) {
      for (const data of numbers.map((n) => ({ n, ...OPS })))
        await (kind === 'read' ? rows.push(data) : handle.emit({ data }));
    }
    const open = (mode, options) =>
      subscribe(client, posted, OPS, { mode, receiver, minPollMs: 5, onGap: assert.fail, ...options });
    return { client, handle, errors, add, open };
  }

  for (const mode of MODES) {
    for (const kind of ['emitted', 'read', 'unreplayable']) {
      it(`gets ${kind} events by ${mode}, resumes if it can, and hears of a termination`, async (t) => {
        const { client, handle, errors, add, open } = await worldOf(t, kind);
        assert.deepEqual((await collect(listEvents(client)))[0].delivery.toSorted(), MODES);
        const first = await open(mode);
        const reader = read(first);
        await add(range(20));
        assert.deepEqual(await reader.numbers(20), range(20));
        await first.close();
        assert.equal(first.cursor === null, kind === 'unreplayable');

        if (first.cursor) await add([20]);
        const resumed = read(await open(mode, { cursor: first.cursor }));
        if (first.cursor) await until(() => sorted(resumed.received).includes(20));
        await handle.terminate(new EventsError('forbidden', 'Access revoked'));
        assert.ok((await resumed.ended) instanceof ForbiddenError);
        assert.deepEqual(errors, []);
      });
    }
  }
});
